-- Begins a rebuild, unless it is needless or another process has begun one.
--
-- ARGV     the caller's token, the claim's TTL (ms)
-- Returns  the claim, "ready" or "taken"
local server, header = server_id(), read_header()

local filter = whole_filter(header)
if filter and filter.server == server then
  return 'ready'
end

local claimed_on, holder = string.match(header, '^claim (%S+) (%S+)')
if claimed_on == server then
  return holder == ARGV[1] and header or 'taken'
end

-- With the time in it, a second run of this call cannot revive a lost claim.
local time = redis.call('TIME')
local claim = padded('claim ' .. server .. ' ' .. ARGV[1] .. ' ' .. time[1] .. '.' .. time[2])
redis.call('SET', FILTER, claim, 'PX', ARGV[2])
return claim
