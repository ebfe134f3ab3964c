-- Starts a recovery, if one is needed and nobody else is at it.
--
-- ARGV     a random nonce, the lease (ms)
-- Returns  {a stored.State, the recovery's token}, or {}
local nonce, lease, now = ARGV[1], ARGV[2], now_ms()
if not is_primary then
  return redis.error_reply('READONLY this server is a replica')
end
if is_ready() then
  return {}
end

local running = redis.call('HMGET', state, 'recovery', 'recovery_server', 'recovery_until', 'recovery_lease')
local token = is_own_mark('recovery_server', running[2]) and running[1]
if not token or string.sub(token, 1, #nonce) ~= nonce then
  -- If more is left than the whole lease, the clock has gone back.
  local left = token and tonumber(running[3]) - now or 0
  if left > 0 and left <= tonumber(running[4] or lease) then
    return {}
  end
  go_on_when_full()
  if is_own_mark('ready', redis.call('HGET', state, 'ready')) then
    redis.call('HSET', state, 'unawares', 1)
  end
  -- The time keeps a late second run from reviving the token after a flush.
  token = nonce .. ':' .. digits(now)
  redis.call('HDEL', state, 'ready')
  redis.call('HSET', state, 'recovery', token, 'recovery_server', server_mark(),
    'recovery_step', 0, 'recovery_until', digits(now + lease), 'recovery_lease', lease)
end
return {describe('0-0/', '0-0/'), token}
