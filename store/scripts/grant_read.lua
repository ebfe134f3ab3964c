-- KEYS     state, account, grants
-- ARGV     id
-- Returns  {account, grant}, or {} if either is missing
local grant = redis.call('HGET', KEYS[3], ARGV[1])
local account = grant and redis.call('GET', KEYS[2])
return account and {account, grant} or {}
