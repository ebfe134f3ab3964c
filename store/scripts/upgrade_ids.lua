-- Goes through a page of what is left in format 1's set of ids: those of deleted accounts.
--
-- KEYS     state, claims, format 1's set of ids
-- ARGV     cursor, the start of an id's claim, count
-- Returns  {the next cursor}
local page = redis.call('SSCAN', KEYS[3], ARGV[1], 'COUNT', ARGV[3])
for _, id in ipairs(page[2]) do
  redis.call('HINCRBY', state, 'claims', redis.call('HSETNX', KEYS[2], ARGV[2] .. id, DELETED))
end
if page[1] == '0' then
  redis.call('UNLINK', KEYS[3])
  redis.call('HDEL', state, 'upgrading')
end
return {page[1]}
