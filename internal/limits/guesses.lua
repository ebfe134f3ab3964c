-- Counts wrong passwords, and doubles a delay for each one past the limit. A
-- second run counts one more, which errs on the safe side.
--
-- KEYS     the strangers' count, this network's own count
-- ARGV     "ask", "wrong", "right" or "trust"; the limit; then in ms: the first
--          delay, the longest, the TTL of the strangers' count, that of a network's
-- Returns  the time left to wait (ms), or 0
local strangers, own, event = KEYS[1], KEYS[2], ARGV[1]
local count = redis.call('EXISTS', own) == 1 and own or strangers

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local wait = tonumber(redis.call('HGET', count, 'until') or 0) - now
if wait > 0 and event ~= 'trust' then
  return wait
end

if event == 'wrong' then
  local past = redis.call('HINCRBY', count, 'wrong', 1) - ARGV[2]
  if past >= 0 then
    local delay = math.min(ARGV[3] * 2 ^ past, tonumber(ARGV[4]))
    redis.call('HSET', count, 'until', string.format('%.0f', now + delay))
  end
  if count == strangers then
    redis.call('PEXPIRE', strangers, ARGV[5])
  end
elseif event ~= 'ask' then
  redis.call('HSET', own, 'wrong', 0, 'until', 0)
  redis.call('PEXPIRE', own, ARGV[6])
end
return 0
