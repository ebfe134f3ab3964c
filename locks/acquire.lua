-- Makes one attempt to take a lock.
--
-- KEYS     the lock
-- ARGV     the caller's token, the timeout (ms), the key's TTL (ms)
-- Returns  {"acquired", value}, {"took over", value} or {"held"}
local lock = KEYS[1]
local token, timeout, ttl = ARGV[1], tonumber(ARGV[2]), ARGV[3]

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local mine = string.format('%.0f:%s', now, token)

-- A full Redis refuses a script's first write if it needs memory, and none after
-- that. This write needs none. So an account can be locked, and deleted to make room.
redis.call('PEXPIRE', lock, ttl)

if redis.call('SETNX', lock, mine) == 1 then
  redis.call('PEXPIRE', lock, ttl)
  return {'acquired', mine}
end

local current = redis.call('GET', lock)
local since, holder = string.match(current, '^(%d+):(.*)$')

-- The client sends a script again when a reply is lost.
if holder == token then
  return {'acquired', current}
end

-- A value that is no timestamp has no holder to wait for. A timestamp far in the
-- future means that the clock went back, and nobody should wait for it to return.
if not since or math.abs(now - tonumber(since)) > timeout then
  redis.call('GETSET', lock, mine)
  redis.call('PEXPIRE', lock, ttl)
  return {'took over', mine}
end

return {'held'}
