-- A grant is a session or a link. Each account has one hash for each kind.
local MOST_GRANTS = 100

-- Reports whether the account under a key still has the id and the stamp that a
-- grant or a mail was made for. With same_email it compares the address too, and
-- with a version, that too.
local function is_for(bound, account_key, same_email, version)
  local account = cjson.decode(redis.call('GET', account_key) or '{}')
  return account.i == bound.account and account.s == bound.stamp and (not version or account.v == version)
    and (not same_email or bound.email == (account.k or account.e))
end

-- Keeps the hash for as long as one of its grants holds. The time is in seconds.
local function expire_with_last_grant(grants, time)
  local last_expiry = time
  for _, grant in ipairs(redis.call('HVALS', grants)) do
    last_expiry = math.max(last_expiry, cjson.decode(grant).expires)
  end
  redis.call('EXPIRE', grants, digits(last_expiry - time))
end

local function has_ended(id)
  return string.find(id, '^used:') or string.find(id, '^cancelled:')
end

-- Ends a link. It stays under "<how>:<id>", so that a page can say what became of
-- it. A reservation has no token that anyone could ask about.
local function end_link(links, id, how)
  if has_ended(id) then
    return
  end
  if not string.find(id, '^mail:') then
    redis.call('HSET', links, how .. ':' .. id, redis.call('HGET', links, id))
  end
  redis.call('HDEL', links, id)
end

-- Cancels the links to any new address but the one to keep, which may be nil.
local function cancel_new_emails(links, keep)
  local found = redis.call('HGETALL', links)
  for i = 1, #found, 2 do
    local new_email = cjson.decode(found[i + 1]).new_email
    if new_email and new_email ~= keep then
      end_link(links, found[i], 'cancelled')
    end
  end
end

-- Stores a grant, and drops those that no longer hold. With replaces_new_email,
-- it also cancels the links to another new address, which may be mistyped.
local function add_grant(grants, id, encoded, replaces_new_email)
  local grant = cjson.decode(encoded)
  redis.call('HSET', grants, id, encoded)
  if replaces_new_email and grant.new_email then
    cancel_new_emails(grants, grant.new_email)
  end
  local others = redis.call('HGETALL', grants)

  local kept, oldest, oldest_id = 1, nil, nil
  for i = 1, #others, 2 do
    local other_id, other = others[i], cjson.decode(others[i + 1])
    if other_id ~= id then
      if other.expires <= grant.created or (other.stamp ~= grant.stamp and not has_ended(other_id)) then
        redis.call('HDEL', grants, other_id)
      else
        kept = kept + 1
        if not oldest or other.created < oldest then
          oldest, oldest_id = other.created, other_id
        end
      end
    end
  end
  if kept > MOST_GRANTS then
    redis.call('HDEL', grants, oldest_id)
  end
  expire_with_last_grant(grants, grant.created)
end

