-- KEYS     state, account, grants, claims
-- ARGV     id
-- Returns  {account, grant}, or {} if either is missing
local grant = redis.call('HGET', KEYS[3], ARGV[1])
if not grant then
  return {}
end
local account = redis.call('GET', KEYS[2])
return account and {account, grant} or doubt_absence(KEYS[4], KEYS[2]) or {}
