-- Removes the changes that the backup holds.
--
-- KEYS     state, changes
-- ARGV     the epoch in which they were read, the newest to remove, the version after it
if redis.call('HGET', state, 'epoch') == ARGV[1] then
  -- XTRIM comes first, because a full Redis lets a script go on once it has written.
  redis.call('XTRIM', KEYS[2], 'MINID', ARGV[3])
  raise('trimmed', ARGV[2])
end
return {}
