-- Asks whether a key may exist.
--
-- ARGV     the key's fingerprint
-- Returns  "no", "maybe" or "no filter"
local filter = whole_filter(read_header())
if not filter or filter.server ~= server_id() then
  return 'no filter'
end
local start, step = string.match(ARGV[1], '(%d+),(%d+);')
for probe = 0, PROBES - 1 do
  if redis.call('GETBIT', FILTER, offset(filter, start, step, probe)) == 0 then
    return 'no'
  end
end
return 'maybe'
