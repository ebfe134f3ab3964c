-- Reads, at one instant, all that a pass of write-behind needs.
--
-- ARGV     the backup's applied position, and its refill's; the most changes to
--          return; the refill's cursor or "", the claims in a page, the start of
--          an account's key
-- Returns  a stored.State; the next cursor or ""; the number of changes; for each
--          change: name, account, time, event, parent; then for each id in the
--          page: the id, its owner, the account or ""
local entries = redis.call('XRANGE', changes, '(' .. version_of(ARGV[1]), '+', 'COUNT', ARGV[3])
local reply = {describe(ARGV[1], ARGV[2]), '', digits(#entries)}
local count = #reply
for _, entry in ipairs(entries) do
  for field = 1, 5 do
    reply[count + field] = entry[2][2 * field] or '' -- format 1 has no event and no parent
  end
  count = count + 5
end

-- The claims list every id that there has ever been, so a page has the deletions too.
if ARGV[4] ~= '' and claims_are_whole(claims) then
  local page = redis.call('HSCAN', claims, ARGV[4], 'MATCH', 'id:*', 'COUNT', ARGV[5])
  reply[2] = page[1]
  for i = 1, #page[2], 2 do
    local owner = page[2][i + 1]
    reply[count + 1], reply[count + 2] = string.sub(page[2][i], #'id:' + 1), owner
    reply[count + 3] = owner ~= DELETED and redis.call('GET', ARGV[6] .. owner) or ''
    count = count + 3
  end
end
return reply
