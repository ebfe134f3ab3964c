-- KEYS     state, then any keys to drop in the same step
-- ARGV     field, value, field, value, ...
if #ARGV > 0 then
  redis.call('HSET', state, unpack(ARGV))
end
if #KEYS > 1 then
  redis.call('UNLINK', unpack(KEYS, 2))
end
return {}
