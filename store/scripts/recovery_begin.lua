-- Starts a recovery, if one is needed and nobody else is at it.
--
-- KEYS     state, changes
-- ARGV     a random nonce, the lease (ms)
-- Returns  the marks and then the recovery's token, or {}
local nonce, now, server = ARGV[1], now_ms(), primary_id()
if not server then
  return redis.error_reply('READONLY this server is a replica')
end
if is_ready() then
  return {}
end

local running = redis.call('HMGET', state, 'recovery', 'recovery_server', 'recovery_until')
local token = running[2] == server and running[1]
if not token or string.sub(token, 1, #nonce) ~= nonce then
  if token and now < tonumber(running[3]) then
    return {}
  end
  -- The time keeps a late second run from reviving the token after a flush.
  token = nonce .. ':' .. digits(now)
  redis.call('HDEL', state, 'ready')
  redis.call('HSET', state, 'recovery', token, 'recovery_server', server,
    'recovery_step', 0, 'recovery_until', digits(now + ARGV[2]))
end

local reply = list_marks()
table.insert(reply, token)
return reply
