-- The guard of every step of a recovery. Its token and the step's number end ARGV.
do
  local step = tonumber(table.remove(ARGV))
  local token = table.remove(ARGV)
  local recovery = redis.call('HMGET', state, 'recovery', 'recovery_server', 'recovery_step')
  local previous = tonumber(recovery[3] or 0)

  -- A step that timed out may still arrive after later ones, and a rollback may
  -- undo a step. So only the next step may run, or the last one again.
  if recovery[1] ~= token or not is_own_mark('recovery_server', recovery[2]) or step < previous or step > previous + 1 then
    return redis.error_reply('OVERTAKEN this recovery is no longer in force')
  end
  go_on_when_full()
  redis.call('HSET', state, 'recovery_step', digits(step))
end

