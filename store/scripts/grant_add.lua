-- Stores a session or a link, and drops those that no longer hold.
--
-- KEYS     state, account, grants
-- ARGV     id, grant, the most grants to keep
-- Returns  {"added"}, or {} if the account has another id or stamp by now
local grants, id, grant, most = KEYS[3], ARGV[1], cjson.decode(ARGV[2]), tonumber(ARGV[3])

local account = cjson.decode(redis.call('GET', KEYS[2]) or '{}')
if account.i ~= grant.account or account.s ~= grant.stamp then
  return {}
end

local others = redis.call('HGETALL', grants)
redis.call('HSET', grants, id, ARGV[2])

local kept, oldest, oldest_id, expires = 1, nil, nil, grant.expires
for i = 1, #others, 2 do
  local other_id, other = others[i], cjson.decode(others[i + 1])
  if other_id ~= id then
    if other.stamp ~= grant.stamp or other.expires <= grant.created or (other.new_email and grant.new_email) then
      redis.call('HDEL', grants, other_id)
    else
      kept, expires = kept + 1, math.max(expires, other.expires)
      if not oldest or other.created < oldest then
        oldest, oldest_id = other.created, other_id
      end
    end
  end
end
if kept > most then
  redis.call('HDEL', grants, oldest_id)
end
redis.call('EXPIRE', grants, digits(expires - grant.created))
return {'added'}
