-- KEYS     state, account, grants
-- ARGV     id
-- Returns  {the newest version}
redis.call('HDEL', KEYS[3], ARGV[1])

-- A second run deletes nothing, and WAIT needs a write to confirm.
redis.call('HINCRBY', state, 'accounts', 0)
return {redis.call('HGET', state, 'last')}
