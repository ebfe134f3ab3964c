-- KEYS     state, the list of invitations
-- ARGV     how many to return
-- Returns  the ids of those that expire last
return redis.call('ZREVRANGE', KEYS[2], 0, ARGV[1] - 1)
