-- Queues a mail that comes with no change to its account.
--
-- KEYS     state, outbox, outbox:due, the account, its links, the mail's "queued" mark
-- ARGV     a store.queuedMail, or ""
local outbox, due, account, links, queued = unpack(KEYS, 2, 6)
local mail = ARGV[1] ~= '' and cjson.decode(ARGV[1])

-- A resend must not bring back an address that has just been cancelled or corrected.
local function is_wanted(waiting)
  if not waiting.resend then
    return true
  end
  local found = redis.call('HGETALL', links)
  for i = 1, #found, 2 do
    if not has_ended(found[i]) and cjson.decode(found[i + 1]).new_email == waiting.new_email then
      return true
    end
  end
  return false
end

-- A mail for the account as it once was would end the links that hold now. The
-- mark keeps a script that is sent again from queueing a mail that has already gone.
local waiting = mail and cjson.decode(mail.json)
if waiting and is_for(waiting, account, true) and is_wanted(waiting) and redis.call('SET', queued, '1', 'NX', 'EX', 60) then
  queue_mail(outbox, due, links, mail)
else
  -- A write makes Redis sync its log, so that this takes as long as a real mail.
  redis.call('HINCRBY', state, 'accounts', 0)
end
return {}
