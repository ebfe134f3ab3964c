-- Gives a challenge to one taker. The key is not deleted, because the client sends
-- a script again when its reply is lost.
--
-- KEYS     state, the challenge
-- ARGV     the taker, or "" to look without taking
-- Returns  {challenge}, or {} if it is missing or another taker has it
local challenge, taker = unpack(redis.call('HMGET', KEYS[2], 'json', 'taker'))
if not challenge or (taker ~= '' and taker ~= ARGV[1]) then
  return {}
end
if taker ~= ARGV[1] then
  redis.call('HSET', KEYS[2], 'taker', ARGV[1])
end
return {challenge}
