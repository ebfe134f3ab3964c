-- KEYS     state
-- ARGV     the recovery's token, the lease from now (ms)
if redis.call('HGET', state, 'recovery') == ARGV[1] then
  redis.call('HSET', state, 'recovery_until', digits(now_ms() + ARGV[2]))
end
return {}
