-- KEYS     state, account, grants, claims, moved
-- ARGV     id, the start of the grants' key
redis.call('HDEL', KEYS[3], ARGV[1])
local new_name = locate_grant(KEYS[4], KEYS[5], ARGV[1])
if new_name then
  redis.call('HDEL', ARGV[2] .. new_name, ARGV[1])
end
return {}
