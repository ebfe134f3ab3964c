-- Stores a session or a link.
--
-- KEYS     state, account, grants, claims, moved
-- ARGV     id, grant, the id of the link's reservation or "", the account's version or ""
-- Returns  {"added"}, or {} if the account has changed by now, or the reservation has ended
local grants, id, grant, reservation = KEYS[3], ARGV[1], cjson.decode(ARGV[2]), ARGV[3]
local reserved, version = reservation ~= '', ARGV[4] ~= '' and ARGV[4]

if not is_for(grant, KEYS[2], reserved, version) then
  -- The mail's link has moved with its account, so the sender must try again.
  if reserved and locate_grant(KEYS[4], KEYS[5], reservation) and redis.call('EXISTS', KEYS[2]) == 0 then
    return redis.error_reply('FENCED the account was renamed')
  end
  return redis.call('EXISTS', KEYS[2]) == 0 and doubt_absence(KEYS[4], KEYS[2]) or {}
end
if reserved then
  if redis.call('HEXISTS', grants, reservation) == 0 then
    return {}
  end
  go_on_when_full()
end
-- A reserved link replaced the earlier ones when its mail was queued.
add_grant(grants, id, ARGV[2], not reserved)
return {'added'}
