-- Calls for a recovery, unless there has been one since the caller looked.
--
-- KEYS     state
-- ARGV     the epoch that the caller saw
if redis.call('HGET', state, 'epoch') == ARGV[1] then
  redis.call('HDEL', state, 'ready')
end
return {}
