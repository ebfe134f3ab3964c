-- Finds the accounts whose names are claimed, and whose keys are gone.
--
-- KEYS     state, claims
-- ARGV     the start of an account's key; a cursor in the claims or "", the claims
--          in a page; then names to look at besides
-- Returns  the epoch, the count of repairs, the last position, the next cursor,
--          the maxmemory-policy; then for each lost account: name, id
local claims, prefix = KEYS[2], ARGV[1]
local found = redis.call('HMGET', state, 'epoch', 'repairs')
local reply = {found[1], found[2] or '0', last_position(), '', ''}

local function check(name, id)
  if id and redis.call('EXISTS', prefix .. name) == 0 then
    table.insert(reply, name)
    table.insert(reply, id)
  end
end

for i = 4, #ARGV do
  check(ARGV[i], redis.call('HGET', claims, 'name:' .. ARGV[i]))
end
if ARGV[2] ~= '' then
  local page = redis.call('HSCAN', claims, ARGV[2], 'MATCH', 'name:*', 'COUNT', ARGV[3])
  reply[4], reply[5] = page[1], info_field(redis.call('INFO', 'memory'), 'maxmemory_policy')
  for i = 1, #page[2], 2 do
    check(string.sub(page[2][i], #'name:' + 1), page[2][i + 1])
  end
end
return reply
