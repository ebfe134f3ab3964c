-- A position is a change's version and its random id, as in "3-17/GJ4W...". After
-- a rollback Redis gives out the same versions again, but never the same ids.
local function version_of(position)
  return string.match(position, '^%d+%-%d+')
end

local function is_after(position, other)
  local epoch, counter = string.match(position, '^(%d+)%-(%d+)')
  local other_epoch, other_counter = string.match(other, '^(%d+)%-(%d+)')
  return tonumber(epoch) > tonumber(other_epoch) or (epoch == other_epoch and tonumber(counter) > tonumber(other_counter))
end

local function last_position()
  local found = redis.call('HMGET', state, 'last', 'last_id')
  return (found[1] or '0-0') .. '/' .. (found[2] or '')
end

-- Returns the position from which the stream's changes after a given position go
-- on. If that is the given one, Redis has it, and all that came later.
local function base_after(changes, position)
  local version = version_of(position)
  local next_change = redis.call('XRANGE', changes, '(' .. version, '+', 'COUNT', 1)[1]
  if not next_change then
    return last_position()
  end
  local parent = next_change[2][10]
  if parent then
    return parent
  end
  -- A change of format 1 has no parent and no id, so versions must do.
  local in_stream = redis.call('XRANGE', changes, version, version)[1]
  return (in_stream and version or redis.call('HGET', state, 'trimmed') or '0-0') .. '/'
end

-- Moves a version in the state hash forward, never back. Reports whether it moved.
local function raise(field, version)
  local old = redis.call('HGET', state, field)
  if old and not is_after(version, old) then
    return false
  end
  redis.call('HSET', state, field, version)
  return true
end

