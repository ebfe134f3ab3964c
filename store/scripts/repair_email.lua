-- Frees an email whose supposed owner does not have it.
--
-- KEYS     state, email, the owner's account
-- ARGV     the canonical email, the owner's name
local account = cjson.decode(redis.call('GET', KEYS[3]) or '{}')
if redis.call('GET', KEYS[2]) == ARGV[2] and (account.k or account.e) ~= ARGV[1] then
  redis.call('DEL', KEYS[2])
end
return {}
