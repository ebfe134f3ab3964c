-- Takes the right to fill an entry. Readers that load at the same time share it.
--
-- KEYS     the lease
-- ARGV     a random token, the TTL (ms)
-- Returns  {the lease's token, the server's id}
local server = server_id()
local token = redis.call('GET', KEYS[1])
if not token then
  -- With the time in it, a second run of this call cannot revive a revoked lease.
  local time = redis.call('TIME')
  token = ARGV[1] .. ':' .. time[1] .. '.' .. time[2]
end
redis.call('SET', KEYS[1], token, 'PX', ARGV[2])
return {token, server}
