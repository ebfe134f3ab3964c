-- KEYS     state
-- ARGV     the recovery's token, the lease from now (ms)
if redis.call('HGET', state, 'recovery') == ARGV[1] then
  go_on_when_full()
  redis.call('HSET', state, 'recovery_until', digits(now_ms() + ARGV[2]), 'recovery_lease', ARGV[2])
end
return {}
