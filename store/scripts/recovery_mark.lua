-- KEYS     state
-- ARGV     field, value, field, value, ...
redis.call('HSET', state, unpack(ARGV, 1, #ARGV - 2))
return {}
