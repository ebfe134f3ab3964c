-- KEYS     state, changes
-- ARGV     the most changes to return
-- Returns  the marks, then for each change: name, snapshot
local reply = list_marks()
for _, entry in ipairs(redis.call('XRANGE', KEYS[2], '-', '+', 'COUNT', ARGV[1])) do
  table.insert(reply, entry[2][2])
  table.insert(reply, entry[2][4])
end
return reply
