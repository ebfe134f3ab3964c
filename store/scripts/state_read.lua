-- ARGV     the backup's applied position, and its refill's
-- Returns  {a stored.State}
return {describe(ARGV[1], ARGV[2])}
