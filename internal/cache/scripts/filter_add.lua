-- Adds keys to the filter, or to the rebuild in progress.
--
-- ARGV     the keys' fingerprints
-- Returns  1
local header = read_header()
local filter = whole_filter(header)
if filter then
  add(filter, ARGV[1])
elseif string.match(header, '^claim ') then
  redis.call('APPEND', FILTER, ARGV[1])
end
return 1
