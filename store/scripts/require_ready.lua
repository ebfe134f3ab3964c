-- The guard of every ordinary read and write.
if not is_ready() then
  return redis.error_reply('NOTREADY the record awaits recovery')
end

