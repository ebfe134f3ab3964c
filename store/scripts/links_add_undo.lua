-- KEYS     state, the link's key
-- ARGV     a stored.UndoLink, its life (s)
go_on_when_full()
redis.call('SET', KEYS[2], ARGV[1], 'EX', ARGV[2])
return {}
