-- KEYS     state, account, grants, claims
-- ARGV     id
redis.call('HDEL', KEYS[3], ARGV[1])
return {}
