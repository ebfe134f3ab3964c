-- SCAN, behind a guard and on the server that holds the record.
--
-- KEYS     state
-- ARGV     cursor, pattern, count
-- Returns  the next cursor, then the keys
local page = redis.call('SCAN', ARGV[1], 'MATCH', ARGV[2], 'COUNT', ARGV[3])
table.insert(page[2], 1, page[1])
return page[2]
