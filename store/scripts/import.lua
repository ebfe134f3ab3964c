-- Creates each account of a batch whose name, email and id are all free.
--
-- KEYS     state, changes, ids, then for each account: account, email
-- ARGV     "1" for a dry run, then for each account: name, body, id
-- Returns  the newest version, then for each account: "" if it was created,
--          "email", "id", or the account that has its name
local ids, dry_run = KEYS[3], ARGV[1] == '1'
local reply, created = {''}, 0

for i = 1, (#KEYS - 3) / 2 do
  local account, email = KEYS[2 * i + 2], KEYS[2 * i + 3]
  local name, body, id = ARGV[3 * i - 1], ARGV[3 * i], ARGV[3 * i + 1]

  local stored = redis.call('GET', account)
  local obstacle = stored
    or (redis.call('GET', email) and 'email')
    or (redis.call('SISMEMBER', ids, id) == 1 and 'id')
  -- Only this batch knows the stamp, so an account with the same body is our own write.
  if stored and not dry_run and select(2, split(stored)) == body then
    write_account(account, name, body)
    obstacle = false
  elseif not obstacle and not dry_run then
    redis.call('SADD', ids, id)
    write_account(account, name, body)
    redis.call('SET', email, name)
    created = created + 1
  end
  reply[i + 1] = obstacle or ''
end

if not dry_run then
  redis.call('HINCRBY', state, 'accounts', created)
end
reply[1] = last
return reply
