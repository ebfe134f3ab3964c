-- KEYS[1] is the Bloom filter: a header padded with spaces, and then a body.
--
--   ready <server id> <bits> <room>      the bitmap; room is how many more keys fit
--   claim <server id> <token> <time>     fingerprints announced during the rebuild
local FILTER, HEADER, PROBES = KEYS[1], 160, 7

local function padded(header)
  return header .. string.rep(' ', HEADER - #header)
end

local function read_header()
  return redis.call('GETRANGE', FILTER, 0, HEADER - 1)
end

-- Returns the filter that a header describes, unless it is unfinished or cut short.
local function whole_filter(header)
  local server, bits, room = string.match(header, '^ready (%S+) (%d+) (%d+)')
  if server and redis.call('STRLEN', FILTER) == HEADER + tonumber(bits) / 8 then
    return {server = server, bits = tonumber(bits), room = tonumber(room)}
  end
end

local function ready_header(filter)
  return padded(string.format('ready %s %d %d', filter.server, filter.bits, filter.room))
end

local function offset(filter, start, step, probe)
  return string.format('%d', HEADER * 8 + (tonumber(start) + probe * tonumber(step)) % filter.bits)
end

-- Sets the bits of each fingerprint. Only a new key takes up room, and a filter
-- that runs out of it is dropped, so that a larger one is built.
local function add(filter, fingerprints)
  for start, step in string.gmatch(fingerprints, '(%d+),(%d+);') do
    local new = false
    for probe = 0, PROBES - 1 do
      new = redis.call('SETBIT', FILTER, offset(filter, start, step, probe), 1) == 0 or new
    end
    if new then
      filter.room = filter.room - 1
    end
  end
  if filter.room < 0 then
    redis.call('DEL', FILTER)
  else
    redis.call('SETRANGE', FILTER, 0, ready_header(filter))
  end
end

