-- KEYS     state, then the keys to drop
redis.call('UNLINK', unpack(KEYS, 2))
return {}
