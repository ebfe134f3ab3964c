-- Commits a sign-up. All checks come before the first write.
--
-- KEYS     state, changes, lock, account, email, ids, receipt
-- ARGV     the lock's value, name, body, id, receipt or "", its TTL (ms)
-- Returns  {version}, or FENCED, USERNAMETAKEN or EMAILTAKEN
local lock, account, email, ids, receipt = KEYS[3], KEYS[4], KEYS[5], KEYS[6], KEYS[7]
local fence, name, body, id = ARGV[1], ARGV[2], ARGV[3], ARGV[4]

-- Only this sign-up knows the id, so an account that has it is our own write.
local stored = redis.call('GET', account)
if stored and cjson.decode(stored).i == id then
  local _, current = split(stored)
  write_account(account, name, current)
  return {last}
end

if redis.call('GET', lock) ~= fence then
  return fenced()
end
if stored then
  return redis.error_reply('USERNAMETAKEN by another account')
end
if (redis.call('GET', email) or name) ~= name then
  return redis.error_reply('EMAILTAKEN by another account')
end

redis.call('SADD', ids, id)
write_account(account, name, body)
redis.call('SET', email, name)
redis.call('HINCRBY', state, 'accounts', 1)
if ARGV[5] ~= '' then
  redis.call('SET', receipt, ARGV[5], 'PX', ARGV[6])
end
return {last}
