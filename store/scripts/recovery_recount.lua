-- Counts the claims as they are, before the missing ones are put back. A further
-- loss then shows in the count. Until the recovery finishes, "repairing" says
-- that the count proves nothing.
--
-- KEYS     state, claims
redis.call('HSET', state, 'repairing', 1, 'claims', digits(redis.call('HLEN', KEYS[2])))
return {}
