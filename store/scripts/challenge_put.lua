-- KEYS     state, the challenge
-- ARGV     a stored.Challenge, its life in seconds
redis.call('HSET', KEYS[2], 'json', ARGV[1], 'taker', '')
redis.call('EXPIRE', KEYS[2], ARGV[2])
return {}
