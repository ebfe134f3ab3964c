-- Sets the TTL of the caller's claim.
--
-- ARGV     the claim, the TTL (ms; 0 gives it up)
-- Returns  1, or 0 if the claim is lost
if read_header() ~= ARGV[1] then
  return 0
end
return redis.call('PEXPIRE', FILTER, ARGV[2])
