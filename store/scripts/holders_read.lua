-- Follows claims to their accounts, at one instant, so that no rename comes between.
--
-- KEYS     state, claims
-- ARGV     "1" to fail if something is missing that may be lost; the start of an
--          account's key; then the claims' keys
-- Returns  for each claim: its owner, the account or ""
local claims, wants_proof = KEYS[2], ARGV[1] == '1'
local reply = {}
for i = 3, #ARGV do
  local owner = redis.call('HGET', claims, ARGV[i]) or ''
  local account = redis.call('GET', ARGV[2] .. owner)
  local doubt = not account and wants_proof and doubt_absence(claims, ARGV[2] .. owner)
  if doubt then
    return doubt
  end
  reply[2 * i - 5], reply[2 * i - 4] = owner, account or ''
end
return reply
