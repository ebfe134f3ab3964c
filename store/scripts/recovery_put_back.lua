-- Writes rows of the backup into Redis.
--
-- KEYS     state, claims, then the accounts
-- ARGV     a stored.Moves, then each account's JSON, or "" to delete it
local gained = 0
for i = 3, #KEYS do
  local account = ARGV[i - 1]
  if account == '' then
    -- An account whose key was lost has still been counted.
    local claimed = redis.call('HEXISTS', KEYS[2], 'name:' .. string.match(KEYS[i], ':account:(.*)$'))
    gained = gained - math.max(redis.call('DEL', KEYS[i]), claimed)
  elseif not redis.call('SET', KEYS[i], account, 'GET') then
    gained = gained + 1
  end
end
move_claims(KEYS[2], cjson.decode(ARGV[1]))
redis.call('HINCRBY', state, 'accounts', gained)
return {}
