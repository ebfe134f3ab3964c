-- Releases a lock, if the caller still owns it.
--
-- KEYS     the lock
-- ARGV     the value that the caller set
-- Returns  1 if it was released, 0 if it had been taken over
if redis.call('GET', KEYS[1]) == ARGV[1] then
  return redis.call('DEL', KEYS[1])
end
return 0
