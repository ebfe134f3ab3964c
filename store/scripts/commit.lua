-- The one script that changes accounts. It runs one commit under a lock, or a
-- batch of an import. For each commit, all checks come before the first write.
--
-- KEYS     state, changes, claims, outbox, outbox:due; the locked name's lock,
--          sessions, links and receipt; an invitation; then each commit's account;
--          then, for a rename, the former name's account, lock, sessions, links,
--          receipt and "moved"
-- ARGV     a stored.ImportMode, or "locked"; the lock's value; then for each
--          commit: a store.plan, the account's body, the event
-- Returns  the newest position, then for each commit: "" if it was saved, or else
--          the account that has its name, or a refusal. Under a lock, a refusal
--          is an error reply.
--
-- An account's "body" is its JSON without the version.
local changes, claims, outbox, outbox_due, lock, sessions, links, receipt, invitation = unpack(KEYS, 2, 10)
local former_account, former_lock, former_sessions, former_links, former_receipt, moved = unpack(KEYS, 12, 17)
local locked, fence = ARGV[1] == 'locked', ARGV[2]
local import = locked and {} or cjson.decode(ARGV[1])
local dry_run = import.dry_run

if not claims_are_whole(claims) then
  return redis.error_reply('DAMAGED ')
end

local epoch, last, last_id, accounts = unpack(redis.call('HMGET', state, 'epoch', 'last', 'last_id', 'accounts'))
last_id = last_id or ''
local last_epoch, counter = string.match(last, '(%d+)%-(%d+)')
counter = last_epoch == epoch and tonumber(counter) or 0
accounts = tonumber(accounts) or 0
local now = digits(now_ms())

local function split(account)
  local version, rest = string.match(account, '^{"v":"([%d%-]+)",(.*)$')
  return version, '{' .. rest
end

local function id_of(account)
  return cjson.decode(account).i
end

-- Gives a body the next version, writes it, and queues it for the backup with its event.
local function write_account(c, body, event, id)
  local parent = last .. '/' .. last_id
  counter = counter + 1
  last, last_id = string.format('%s-%d', epoch, counter), id
  local account = '{"v":"' .. last .. '",' .. string.sub(body, 2)
  if c.deletes then
    go_on_when_full()
  end
  -- This write comes first because it needs memory. A full Redis refuses it, and
  -- so the whole commit. After a first write, Redis would refuse nothing.
  redis.call('XADD', changes, last, 'name', c.name, 'account', account, 'at', now, 'event', event, 'parent', parent)
  if c.deletes then
    redis.call('DEL', c.key, receipt)
  else
    redis.call('SET', c.key, account)
  end
  accounts = accounts + (c.deletes and 0 or 1) - ((c.stored or c.former) and 1 or 0)
  redis.call('HSET', state, 'last', last, 'last_id', last_id, 'accounts', string.format('%d', accounts))
end

-- The client sends a script again when a reply is lost. This finds the first run's write.
local function is_repeat(c)
  if not c.stored then
    local id_claim = c.moves.take[1]
    return c.deletes and redis.call('GET', lock) == fence and redis.call('HGET', claims, id_claim) == DELETED
  end
  local version, body = split(c.stored)
  if c.read then
    return version ~= c.read.version and body == c.body
  end
  -- Only this sign-up knows the id. An import's ids are known, but its stamps are not.
  return body == c.body or (locked and id_of(c.stored) == id_of(c.body))
end

-- A repeat writes the account as it is, with no event to show and no mail. That
-- gives the backup something to confirm.
local function save_again(c)
  local id = c.id .. '.' .. last
  write_account(c, c.stored and select(2, split(c.stored)) or c.body, cjson.encode({id = id}), id)
end

local function claim_refusal(moves)
  for i = 1, #moves.take, 2 do
    local key = moves.take[i]
    local owner = redis.call('HGET', claims, key)
    if owner then
      -- An import takes only free claims. A repair may put an account back under its old id.
      local ours = owner == moves.take[i + 1] or owner == (moves.give_up or {})[key] or owner == DELETED
      if not (locked and ours or import.revive and owner == DELETED) then
        return 'CLAIMED ' .. string.match(key, '^%a+')
      end
    end
  end
end

local function refusal(c)
  if locked and redis.call('GET', lock) ~= fence then
    return 'FENCED'
  end
  if c.former_lock and redis.call('GET', former_lock) ~= c.former_lock then
    return 'FENCED'
  end
  if c.stored and (not c.read or c.former_lock) then
    return 'USERNAMETAKEN'
  end
  -- The lock alone is not enough: a recovery may have replaced the account under it.
  local current = c.stored or c.former
  if current and (split(current) ~= c.read.version or id_of(current) ~= c.read.id) then
    return 'FENCED'
  end
  if not current and c.read and not c.deletes then
    return 'FENCED'
  end
  if c.spend_link and redis.call('HEXISTS', links, c.spend_link) == 0 then
    return 'SPENT'
  end
  -- A passkey sign-up chose its id in an earlier request, and can be sent again after a deletion.
  if c.new_id and redis.call('HEXISTS', claims, c.new_id) == 1 then
    return 'SPENT'
  end
  if c.invited then
    c.invitation = cjson.decode(redis.call('GET', invitation) or '{"uses":0}')
    if c.invitation.uses < 1 or tonumber(c.invitation.expires) <= tonumber(now) then
      return 'UNINVITED'
    end
  end
  local own_name = c.read and c.read.name
  if c.new_name and is_held(claims, c.name, own_name) then
    return 'USERNAMETAKEN'
  end
  -- Look-alikes hold different locks, so only this step can choose between them.
  if c.unlike and has_look_alike(claims, c.unlike, own_name) then
    return 'LOOKALIKE'
  end
  return claim_refusal(c.moves)
end

-- Ends all of the account's sessions but the one to keep, which gets the new stamp.
local function end_sessions(c)
  local kept = c.keep_session and redis.call('HGET', sessions, c.keep_session)
  redis.call('DEL', sessions)
  if kept then
    local session = cjson.decode(kept)
    session.stamp = cjson.decode(c.body).s
    redis.call('HSET', sessions, c.keep_session, cjson.encode(session))
    expire_with_last_grant(sessions, math.floor(now / 1000))
  end
end

-- Ends the sessions that began with a passkey. The one to keep is no longer tied to it.
local function end_passkey_sessions(c)
  local found = redis.call('HGETALL', sessions)
  for i = 1, #found, 2 do
    local session = cjson.decode(found[i + 1])
    if session.passkey == c.ends_passkey and found[i] == c.keep_session then
      session.passkey = nil
      redis.call('HSET', sessions, found[i], cjson.encode(session))
    elseif session.passkey == c.ends_passkey then
      redis.call('HDEL', sessions, found[i])
    end
  end
end

local function save(c)
  write_account(c, c.body, c.event, c.id)
  if locked and not c.stored and redis.call('HEXISTS', claims, 'name:' .. c.name) == 1 then
    redis.call('HINCRBY', state, 'repairs', 1) -- see lost_put_back.lua
  end
  move_claims(claims, c.moves)
  if c.former then
    redis.call('DEL', former_account, former_receipt)
    move_grants(former_sessions, sessions, moved, c.read.id)
    move_grants(former_links, links, moved, c.read.id)
  end
  if c.ends_sessions then
    end_sessions(c)
  elseif c.ends_passkey then
    end_passkey_sessions(c)
  end
  if c.spend_link then
    end_link(links, c.spend_link, 'used')
  end
  if c.invited then
    c.invitation.uses = c.invitation.uses - 1
    redis.call('SET', invitation, cjson.encode(c.invitation), 'KEEPTTL')
  end
  if c.deletes then
    redis.call('DEL', links)
  elseif c.ends_links then
    for _, id in ipairs(redis.call('HKEYS', links)) do
      end_link(links, id, 'cancelled')
    end
  end
  if c.receipt then
    redis.call('SET', receipt, c.receipt, 'EX', 24 * 60 * 60)
  end
  for _, mail in ipairs(c.mail or {}) do
    queue_mail(outbox, outbox_due, links, mail)
  end
end

local function commit(c)
  if not dry_run and is_repeat(c) then
    return save_again(c)
  end
  local refused = refusal(c)
  if not refused and not dry_run then
    save(c)
  end
  return refused
end

local reply = {''}
for i = 1, math.floor(#ARGV / 3) do
  local c = cjson.decode(ARGV[3 * i])
  c.key, c.body, c.event = KEYS[10 + i], ARGV[3 * i + 1], ARGV[3 * i + 2]
  c.stored = redis.call('GET', c.key)
  c.former = c.former_lock and redis.call('GET', former_account)
  local refused = commit(c)
  if refused and locked then
    return redis.error_reply(refused .. ' the commit was refused')
  end
  reply[i + 1] = refused and (c.stored or refused) or ''
end
reply[1] = last .. '/' .. last_id
return reply
