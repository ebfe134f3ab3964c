-- Counts wrong passwords, and doubles a delay for each one past the limit. A
-- second run counts one more, which errs on the safe side.
--
-- KEYS     the strangers' count, this network's own count
-- ARGV     "ask", "wrong", "right" or "trust"; the limit; then in ms: the first
--          delay, the longest, the TTL of the strangers' count, that of a network's;
--          then "1" to count a wrong password even if Redis is full
-- Returns  in ms: the time left of a running delay, and the delay that this guess starts
local strangers, own, event = KEYS[1], KEYS[2], ARGV[1]
local count = redis.call('EXISTS', own) == 1 and own or strangers

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- A full Redis refuses a script's first write if it needs memory, and none after
-- that. This write needs none.
local function go_on_when_full()
  redis.call('HDEL', count, 'no such field')
end

local function delay_after(wrong)
  return math.min(ARGV[3] * 2 ^ math.max(wrong - ARGV[2], 0), tonumber(ARGV[4]))
end

local function start_delay(delay)
  redis.call('HSET', count, 'until', string.format('%.0f', now + delay))
end

local wait = tonumber(redis.call('HGET', count, 'until') or 0) - now
if wait > 0 and event ~= 'trust' then
  -- If more is left than the whole delay, the clock went back.
  local delay = delay_after(redis.call('HGET', count, 'wrong') or 0)
  if wait > delay then
    go_on_when_full()
    start_delay(delay)
  end
  return {math.min(wait, delay), 0}
end

local started = 0
if event == 'wrong' then
  if ARGV[7] == '1' then
    go_on_when_full()
  end
  local wrong = redis.call('HINCRBY', count, 'wrong', 1)
  if wrong >= tonumber(ARGV[2]) then
    started = delay_after(wrong)
    start_delay(started)
  end
  if count == strangers then
    redis.call('PEXPIRE', strangers, ARGV[5])
  end
elseif event ~= 'ask' then
  redis.call('HSET', own, 'wrong', 0, 'until', 0)
  redis.call('PEXPIRE', own, ARGV[6])
end
return {0, started}
