-- Replaces an account. All checks come before the first write.
--
-- KEYS     state, changes, lock, account, old email, new email, sessions, links
-- ARGV     the lock's value, name, body, the version that was read,
--          the session to keep or "", the link to spend or ""
-- Returns  {version}, or FENCED or EMAILTAKEN
local lock, account, old_email, new_email, sessions, links = KEYS[3], KEYS[4], KEYS[5], KEYS[6], KEYS[7], KEYS[8]
local fence, name, body, version_read, keep, spend = ARGV[1], ARGV[2], ARGV[3], ARGV[4], ARGV[5], ARGV[6]

local stored = redis.call('GET', account)
if not stored then
  return fenced()
end
local version, current = split(stored)
if version ~= version_read and current == body then
  write_account(account, name, body)
  return {last}
end

-- The lock alone is not enough: a recovery may have replaced the account under it.
if redis.call('GET', lock) ~= fence or version ~= version_read then
  return fenced()
end
if (redis.call('GET', new_email) or name) ~= name then
  return redis.error_reply('EMAILTAKEN by another account')
end
local owns_old_email = redis.call('GET', old_email) == name
local kept = redis.call('HGET', sessions, keep)
local stamp = cjson.decode(body).s

write_account(account, name, body)
redis.call('SET', new_email, name)
redis.call('HDEL', links, spend)
if old_email ~= new_email then
  redis.call('DEL', links)
  if owns_old_email then
    redis.call('DEL', old_email)
  end
end
if stamp ~= cjson.decode(current).s then
  local ttl = redis.call('TTL', sessions)
  redis.call('DEL', sessions, links)
  if kept then
    local session = cjson.decode(kept)
    session.stamp = stamp
    redis.call('HSET', sessions, keep, cjson.encode(session))
    redis.call('EXPIRE', sessions, ttl)
  end
end
return {last}
