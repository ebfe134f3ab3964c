-- KEYS     state
-- ARGV     the newest version in the backup
if raise('last', ARGV[1]) then
  redis.call('HDEL', state, 'last_id') -- it belongs to the version before
end
raise('trimmed', ARGV[1])
redis.call('HSET', state, 'checked', redis.call('HGET', state, 'epoch'), 'ready', server_mark())
redis.call('HDEL', state, 'recovery', 'recovery_server', 'recovery_step', 'recovery_until', 'recovery_lease', 'repairing', 'unawares')
return {}
