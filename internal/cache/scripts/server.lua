-- Identifies the server that holds a key.
--
-- KEYS     the entry
-- Returns  the server's id
return server_id()
