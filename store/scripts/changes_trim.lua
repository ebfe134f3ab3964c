-- Removes the changes that the backup holds.
--
-- KEYS     state, changes
-- ARGV     the epoch in which they were read; the newest to remove, as a position
--          or only a version; the version after it
local through = ARGV[2]

-- After a rollback, the same versions belong to changes that the backup has never seen.
local same_changes = through == version_of(through) or base_after(KEYS[2], through) == through
if redis.call('HGET', state, 'epoch') == ARGV[1] and same_changes then
  -- XTRIM comes first, because a full Redis lets a script go on once it has written.
  redis.call('XTRIM', KEYS[2], 'MINID', ARGV[3])
  raise('trimmed', version_of(through))
end
return {}
