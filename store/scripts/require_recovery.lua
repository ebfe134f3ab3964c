-- The guard of every step of a recovery. The last two of ARGV are its token and
-- the step's number.
local token, step = ARGV[#ARGV - 1], ARGV[#ARGV]
local recovery = redis.call('HMGET', state, 'recovery', 'recovery_server', 'recovery_step')

-- A step that timed out may still arrive, after later ones.
if recovery[1] ~= token or recovery[2] ~= primary_id() or tonumber(step) < tonumber(recovery[3]) then
  return redis.error_reply('OVERTAKEN this recovery is no longer in force')
end
redis.call('HSET', state, 'recovery_step', step)

