-- Writes rows of the backup into Redis.
--
-- KEYS     state, ids, then for each row: account, email, the replaced account's email
-- ARGV     for each row: name, id, snapshot or "" for a tombstone
local gained = 0

for i = 1, (#KEYS - 2) / 3 do
  local account, email, old_email = KEYS[3 * i], KEYS[3 * i + 1], KEYS[3 * i + 2]
  local name, id, snapshot = ARGV[3 * i - 2], ARGV[3 * i - 1], ARGV[3 * i]

  -- A tombstone removes only its own account, not the name's next owner.
  local stored = redis.call('GET', account)
  if stored and (snapshot ~= '' or cjson.decode(stored).i == id) then
    redis.call('DEL', account)
    gained = gained - 1
    -- The address may have passed to an account that is already back.
    if redis.call('GET', old_email) == name then
      redis.call('DEL', old_email)
    end
  end
  if snapshot ~= '' then
    redis.call('MSET', account, snapshot, email, name)
    gained = gained + 1
  end
  redis.call('SADD', KEYS[2], id)
end

redis.call('HINCRBY', state, 'accounts', gained)
return {}
