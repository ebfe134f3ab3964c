-- Remembers the most replicas ever seen. This is also the write that a WAIT on
-- the same connection confirms, and with it all earlier ones.
--
-- ARGV     the most replicas that the backup knows of
-- Returns  {a stored.State}
local most = math.max(tonumber(redis.call('HGET', state, 'replicas') or 0), tonumber(ARGV[1]), replicas_online())
go_on_when_full()
redis.call('HSET', state, 'replicas', digits(most))
return {describe('0-0/', '0-0/')}
