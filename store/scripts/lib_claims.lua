-- The same as stored.DeletedOwner.
local DELETED = '(deleted)'

-- Adds or removes one of a shared claim's owners. Returns how many fields the hash gained.
local function share_claim(claims, key, name, joins)
  local owners = joins and {name} or {}
  for owner in string.gmatch(redis.call('HGET', claims, key) or '', '[^ ]+') do
    if owner ~= name then
      owners[#owners + 1] = owner
    end
  end
  if #owners == 0 then
    return -redis.call('HDEL', claims, key)
  end
  return redis.call('HSET', claims, key, table.concat(owners, ' '))
end

-- Applies a stored.Moves.
local function move_claims(claims, moves)
  local gained = 0
  for i = 1, #(moves.leave or {}), 2 do
    gained = gained + share_claim(claims, moves.leave[i], moves.leave[i + 1], false)
  end
  for i = 1, #(moves.join or {}), 2 do
    gained = gained + share_claim(claims, moves.join[i], moves.join[i + 1], true)
  end
  if moves.give_up then
    for key, owner in pairs(moves.give_up) do
      if redis.call('HGET', claims, key) == owner then
        gained = gained - redis.call('HDEL', claims, key)
      end
    end
  end
  -- unpack takes only a few thousand values.
  for first = 1, #moves.take, 1000 do
    gained = gained + redis.call('HSET', claims, unpack(moves.take, first, math.min(first + 999, #moves.take)))
  end
  if gained ~= 0 then
    redis.call('HINCRBY', state, 'claims', digits(gained))
  end
end

-- The state hash counts the claims, so that their loss does not look like free names.
local function claims_are_whole(claims)
  return redis.call('HLEN', claims) == tonumber(redis.call('HGET', state, 'claims') or 0)
end

local function has_any(claims, keys)
  for _, owner in ipairs(redis.call('HMGET', claims, unpack(keys))) do
    if owner then
      return true
    end
  end
  return false
end

-- Reports whether a name is held for an account that gave it up, other than the one
-- that is now called own_name. stored.FormerClaim gives the form.
local function is_held(claims, name, own_name)
  for owner, ends in string.gmatch(redis.call('HGET', claims, 'former:' .. name) or '', '([^ :]+):(%d+)') do
    if owner ~= own_name and ends * 1000 > now_ms() then
      return true
    end
  end
  return false
end

-- Reports whether an account other than own_name has one of the claims from stored.LookAlikes.
local function has_look_alike(claims, keys, own_name)
  for i, owners in ipairs(redis.call('HMGET', claims, unpack(keys))) do
    if owners then
      local kind, value = string.match(keys[i], '^(%a+):(.*)$')
      if kind == 'name' or kind == 'former' and is_held(claims, value, own_name) or kind ~= 'former' and owners ~= own_name then
        return true
      end
    end
  end
  return false
end

-- A token starts with the name that its account had then. If a rename has moved its
-- session or link, this returns the account's name now.
local function locate_grant(claims, moved, id)
  local account_id = redis.call('HGET', moved, id)
  return account_id and redis.call('HGET', claims, 'id:' .. account_id)
end

-- Eviction or a stray DEL leaves no trace, so a missing key alone proves nothing.
-- Given such a key, this returns an error reply unless the claims agree with it.
local function doubt_absence(claims, key)
  local name = string.match(key, '^{roster}:account:(.*)$')
  if name and (redis.call('HEXISTS', claims, 'name:' .. name) == 1 or not claims_are_whole(claims)) then
    return redis.error_reply('DAMAGED ' .. name)
  end
end

