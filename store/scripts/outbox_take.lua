-- Leases the mail that has been due longest. The lease is only a later due time,
-- so the mail of a sender that dies falls due again by itself.
--
-- KEYS     state, outbox, outbox:due, outbox:sending, claims
-- ARGV     the lease (ms), the start of an id's claim
-- Returns  {mail, its account's name or ""}, or {}
local outbox, due, sending, claims = KEYS[2], KEYS[3], KEYS[4], KEYS[5]
local now = now_ms()

-- Without its id's claim, an account would seem deleted, and its mail be dropped.
if not claims_are_whole(claims) then
  return {}
end

for _, id in ipairs(redis.call('ZRANGEBYSCORE', due, '-inf', digits(now), 'LIMIT', 0, 200)) do
  local encoded = redis.call('HGET', outbox, id)
  if encoded then
    -- One address gets one mail at a time. Its mails are then first tried in
    -- order, and an address that stalls the server holds only one connection.
    local mail = cjson.decode(encoded)
    local other = redis.call('HGET', sending, mail.to)
    if not other or tonumber(redis.call('ZSCORE', due, other) or 0) <= now then
      go_on_when_full()
      redis.call('ZADD', due, digits(now + ARGV[1]), id)
      redis.call('HSET', sending, mail.to, id)
      local owner = redis.call('HGET', claims, ARGV[2] .. mail.account)
      return {encoded, owner ~= DELETED and owner or ''}
    end
  else
    redis.call('ZREM', due, id)
  end
end
return {}
