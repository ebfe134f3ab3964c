-- KEYS     state, then the string keys to read
-- Returns  their values
local values = {}
for i = 2, #KEYS do
  values[i - 1] = redis.call('GET', KEYS[i]) or ''
end
return values
