-- Helpers of the scripts that change accounts. KEYS[2] is the change stream.
-- A "body" is an account's JSON without its version.
local changes = KEYS[2]
local marks = redis.call('HMGET', state, 'epoch', 'last')
local epoch, last = marks[1], marks[2]
local now = digits(now_ms())

local function split(snapshot)
  local version, rest = string.match(snapshot, '^{"v":"([%d%-]+)",(.*)$')
  return version, '{' .. rest
end

-- Gives a body the next version, and queues it for the backup.
local function append_change(name, body)
  local last_epoch, counter = string.match(last, '(%d+)%-(%d+)')
  last = epoch .. '-' .. digits(last_epoch == epoch and counter + 1 or 1)
  local snapshot = '{"v":"' .. last .. '",' .. string.sub(body, 2)
  redis.call('XADD', changes, last, 'name', name, 'account', snapshot, 'at', now)
  redis.call('HSET', state, 'last', last)
  return snapshot
end

-- A script that meets its own earlier write calls this too. Writing the same
-- again harms nothing, and gives WAIT and the backup something to confirm.
local function write_account(key, name, body)
  redis.call('SET', key, append_change(name, body))
end

local function fenced()
  return redis.error_reply('FENCED the lock was taken over, or the account changed')
end

