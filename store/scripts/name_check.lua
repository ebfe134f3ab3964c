-- Looks for the account with a name, for a hold on it, and for its look-alikes.
--
-- KEYS     state, claims, the account
-- ARGV     the name's own claim, that of a hold, then those that a look-alike would have
-- Returns  {"taken"}, {"look-alike"}, or {} if the name is free
local claims, account = KEYS[2], KEYS[3]
if redis.call('EXISTS', account) == 1 then
  return {'taken'}
end
if not has_any(claims, ARGV) and claims_are_whole(claims) then
  return {}
end
return doubt_absence(claims, account)
  or is_held(claims, string.sub(ARGV[1], #'name:' + 1)) and {'taken'}
  or has_look_alike(claims, {unpack(ARGV, 3)}) and {'look-alike'}
  or {}
