-- Names this server's history. A restart or a failover changes it.
local function server_id()
  return assert(string.match(redis.call('INFO', 'replication'), 'master_replid:(%S+)'), 'INFO has no master_replid')
end

