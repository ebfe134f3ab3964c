-- Every script starts with this file. It has the state hash as KEYS[1], and as
-- the last of ARGV the lowest epoch that the calling instance accepts.
local state, lowest_epoch = KEYS[1], tonumber(table.remove(ARGV))

local function info_field(info, name)
  local _, before = string.find(info, '\n' .. name .. ':', 1, true)
  return before and string.match(info, '^[%w%-]*', before + 1) or ''
end

local replication = redis.call('INFO', 'replication')
local is_primary = info_field(replication, 'role') == 'master'
local replid = info_field(replication, 'master_replid')

-- This names one run of one server. It is "" in the embedded Redis.
local function run_id()
  return info_field(redis.call('INFO', 'server'), 'run_id')
end

local function server_mark()
  return replid .. ':' .. run_id()
end

-- Reports whether this server has been the primary, without a break, since it
-- made the server_mark in a field of the state hash.
local function is_own_mark(field, mark)
  if not is_primary or not mark then
    return false
  end
  if string.sub(mark, 1, 40) == replid then
    return true
  end
  -- master_replid also changes for harmless reasons, such as a first replica. A
  -- restart changes run_id as well, and a promotion sets master_replid2.
  if string.sub(mark, 42) ~= run_id() or not string.find(info_field(replication, 'master_replid2'), '^0+$') then
    return false
  end
  redis.pcall('HSET', state, field, server_mark()) -- only to be quicker next time
  return true
end

-- An empty or restarted Redis looks healthy. Only this tells it apart.
local function is_ready()
  local found = redis.call('HMGET', state, 'ready', 'format', 'epoch')
  return found[2] == '2' and tonumber(found[3] or 0) >= lowest_epoch and is_own_mark('ready', found[1])
end

local function now_ms()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

-- Lua would print a large number as 1.79e+15.
local function digits(number)
  return string.format('%.0f', number)
end

-- A full Redis refuses a script's first write if it needs memory, and none after
-- that. This write needs none. It is for work that frees memory, or brings back lost data.
local function go_on_when_full()
  redis.call('HDEL', state, 'no such field')
end

