-- The scripts that use this file have these KEYS: state, changes, claims, and a
-- key that never exists.
local changes, claims, probe = KEYS[2], KEYS[3], KEYS[4]

-- Counts the replicas that keep up. `redis-cli --rdb` shows as one with port 0.
local function replicas_online()
  local count = 0
  for port, lag in string.gmatch(replication, 'port=(%d+),state=online,offset=%d+,lag=(%-?%d+)') do
    if port ~= '0' and tonumber(lag) <= 2 then
      count = count + 1
    end
  end
  return count
end

-- Returns the stored.Refusal that a write would meet, by trying one that changes nothing.
local function refusal_of_writes()
  local reply = redis.pcall('SET', probe, '', 'XX')
  local code = type(reply) == 'table' and reply.err and string.match(reply.err, '^%-?(%u+)')
  return ({OOM = 'redis_full', NOREPLICAS = 'too_few_replicas', MISCONF = 'disk'})[code or ''] or ''
end

-- Returns a stored.State, as seen from the backup's positions.
local function describe(applied, refill_until)
  local found = {}
  local fields = redis.call('HGETALL', state)
  for i = 1, #fields, 2 do
    found[fields[i]] = fields[i + 1]
  end
  local last = last_position()
  local oldest = redis.call('XRANGE', changes, '-', '+', 'COUNT', 1)[1]
  local ends_at_last = not redis.call('XRANGE', changes, '(' .. version_of(last), '+', 'COUNT', 1)[1]
  return cjson.encode({
    ready = is_ready(), server = run_id(), refusal = refusal_of_writes(),
    format = found.format or '0', installation = found.installation or '',
    epoch = found.epoch or '0', checked = found.checked or '0',
    last = last, trimmed = (found.trimmed or '0-0') .. '/', accounts = found.accounts or '0',
    backlog = digits(redis.call('XLEN', changes)),
    backlog_ms = digits(oldest and math.max(0, now_ms() - oldest[2][6]) or 0),
    placed = found.last ~= nil and found.checked ~= '-1' and ends_at_last,
    base = base_after(changes, applied),
    lost_page = is_after(refill_until, applied) and base_after(changes, refill_until) ~= refill_until,
    damaged = found.repairing ~= nil or not claims_are_whole(claims),
    caught_unawares = found.unawares ~= nil,
    sealed = found.sealed ~= nil and found.sealed == found.epoch,
    most_replicas = found.replicas or '0', online = digits(replicas_online()),
  })
end

