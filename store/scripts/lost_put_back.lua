-- Puts lost accounts back as the backup has them. This is no change, so the
-- stream is not told.
--
-- KEYS     state, claims, then the accounts
-- ARGV     the epoch and the count of repairs when they were found missing; then
--          for each account: name, id, JSON
-- Returns  the names that it put back
local found = redis.call('HMGET', state, 'epoch', 'repairs')

-- After another repair, an account may have changed and been lost again.
if found[1] ~= ARGV[1] or (found[2] or '0') ~= ARGV[2] then
  return {}
end
go_on_when_full()
redis.call('HINCRBY', state, 'repairs', 1)
local names = {}
for i = 3, #KEYS do
  local name, id, account = unpack(ARGV, 3 * i - 6, 3 * i - 4)
  if redis.call('HGET', KEYS[2], 'name:' .. name) == id and redis.call('SET', KEYS[i], account, 'NX') then
    table.insert(names, name)
  end
end
return names
