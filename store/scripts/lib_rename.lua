-- The part of a commit that gives an account another key.

-- The longest life of a session or a link, in seconds.
local LONGEST_GRANT = 30 * 24 * 60 * 60

-- Moves a hash of sessions or links. Their tokens still start with the old name, so
-- each gets a note in that name's "moved".
local function move_grants(from, to, moved, account_id)
  redis.call('DEL', to)
  local ids = redis.call('HKEYS', from)
  for _, id in ipairs(ids) do
    redis.call('HSET', moved, id, account_id)
  end
  if #ids > 0 then
    redis.call('RENAME', from, to)
    redis.call('EXPIRE', moved, LONGEST_GRANT)
  end
end

