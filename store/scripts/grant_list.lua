-- KEYS     state, account, grants, claims, moved
-- ARGV     the start of the grants' key, then ids of grants that a rename may have moved
-- Returns  id, grant, id, grant and so on
for i = 2, #ARGV do
  local new_name = locate_grant(KEYS[4], KEYS[5], ARGV[i])
  if new_name then
    return redis.call('HGETALL', ARGV[1] .. new_name)
  end
end
return redis.call('HGETALL', KEYS[3])
