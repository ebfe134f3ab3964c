-- Ends a rebuild.
--
-- ARGV     the claim, the bitmap, how many more keys fit, the filter's TTL (ms)
-- Returns  1, or 0 if the claim is lost
if read_header() ~= ARGV[1] then
  return 0
end
local announced = redis.call('GETRANGE', FILTER, HEADER, -1)
-- The server is the claim's: after a rollback in mid-rebuild, nobody believes this filter.
local filter = {server = string.match(ARGV[1], '^claim (%S+)'), bits = #ARGV[2] * 8, room = tonumber(ARGV[3])}
redis.call('SET', FILTER, ready_header(filter) .. ARGV[2], 'PX', ARGV[4])
add(filter, announced)
return 1
