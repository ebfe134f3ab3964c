-- KEYS     state
-- ARGV     the version at which the accounts were counted, their number
if redis.call('HGET', state, 'last') == ARGV[1] then
  redis.call('HSET', state, 'accounts', ARGV[2])
end
return {}
