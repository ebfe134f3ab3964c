-- KEYS     state
-- ARGV     the newest version in the backup
raise('last', ARGV[1])
raise('trimmed', ARGV[1])
redis.call('HSET', state, 'checked', redis.call('HGET', state, 'epoch'), 'ready', primary_id())
redis.call('HDEL', state, 'recovery', 'recovery_server', 'recovery_step', 'recovery_until')
return {}
