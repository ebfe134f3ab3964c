-- KEYS     state, the invitation, the list of invitations
-- ARGV     a stored.Invitation, its life (ms), its id
-- With NX, a script that is sent again cannot give back a use.
redis.call('SET', KEYS[2], ARGV[1], 'PX', ARGV[2], 'NX')
redis.call('ZADD', KEYS[3], digits(now_ms() + ARGV[2]), ARGV[3])
redis.call('ZREMRANGEBYSCORE', KEYS[3], '-inf', digits(now_ms()))
return {}
