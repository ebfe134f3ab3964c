-- KEYS     state, the invitation, the list of invitations
-- ARGV     its id
redis.call('DEL', KEYS[2])
redis.call('ZREM', KEYS[3], ARGV[1])
return {}
