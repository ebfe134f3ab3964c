-- Stores what a reader loaded, if its lease still stands.
--
-- KEYS     the entry, the lease
-- ARGV     "1" to require the lease, its token, the entry, its TTL (ms; 0 stores nothing)
-- Returns  1 if the fill counted, 0 if it was dropped
if ARGV[1] == '1' and redis.call('GET', KEYS[2]) ~= ARGV[2] then
  return 0
end
if ARGV[4] == '0' then
  redis.call('DEL', KEYS[1])
else
  redis.call('SET', KEYS[1], ARGV[3], 'PX', ARGV[4])
end
redis.call('DEL', KEYS[2])
return 1
