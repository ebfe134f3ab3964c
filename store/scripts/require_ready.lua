-- The guard of every ordinary read and write.
if not is_ready() then
  -- READONLY makes the client connect again, and so find the new primary.
  return redis.error_reply(is_primary and 'NOTREADY the record awaits recovery' or 'READONLY this server is a replica')
end

