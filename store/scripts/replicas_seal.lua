-- KEYS     state
-- ARGV     the epoch that every replica has confirmed
go_on_when_full()
if redis.call('HGET', state, 'epoch') == ARGV[1] then
  redis.call('HSET', state, 'sealed', ARGV[1])
end
return {}
