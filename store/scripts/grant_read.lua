-- KEYS     state, account, grants, claims, moved
-- ARGV     id, the start of an account's key, and of its grants' key
-- Returns  {account, grant, the account's new name or ""}, or {} if either is missing
local key, grant, new_name = KEYS[2], redis.call('HGET', KEYS[3], ARGV[1]), ''
if not grant and redis.call('HEXISTS', KEYS[5], ARGV[1]) == 1 then
  new_name = locate_grant(KEYS[4], KEYS[5], ARGV[1])
  if not new_name then
    return claims_are_whole(KEYS[4]) and {} or redis.error_reply('DAMAGED ')
  end
  key, grant = ARGV[2] .. new_name, redis.call('HGET', ARGV[3] .. new_name, ARGV[1])
end
if not grant then
  return {}
end
local account = redis.call('GET', key)
return account and {account, grant, new_name} or doubt_absence(KEYS[4], key) or {}
