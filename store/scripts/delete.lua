-- Deletes an account, and queues its tombstone.
--
-- KEYS     state, changes, lock, account, email, sessions, links, receipt
-- ARGV     the lock's value, name, the tombstone's body, the version that was read
-- Returns  {version}, or FENCED
local lock, account, email = KEYS[3], KEYS[4], KEYS[5]
local fence, name, tombstone, version_read = ARGV[1], ARGV[2], ARGV[3], ARGV[4]

local stored = redis.call('GET', account)
if redis.call('GET', lock) ~= fence or (stored and split(stored) ~= version_read) then
  return fenced()
end
local owns_email = redis.call('GET', email) == name

append_change(name, tombstone)
-- With nothing stored, this is a second run.
if stored then
  redis.call('DEL', account, KEYS[6], KEYS[7], KEYS[8])
  redis.call('HINCRBY', state, 'accounts', -1)
  if owns_email then
    redis.call('DEL', email)
  end
end
return {last}
