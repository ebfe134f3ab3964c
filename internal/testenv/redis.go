package testenv

import (
	"testing"

	"github.com/redis/go-redis/v9"

	"roster/internal/servers"
)

// Redis starts a Redis for this test alone. args go to redis-server.
func Redis(t testing.TB, args ...string) *servers.Redis {
	t.Helper()
	server, err := servers.StartRedis(t.Context(), t.TempDir(), args...)
	check(t, err)
	t.Cleanup(server.Kill)
	return server
}

// RedisClient returns a client of server, which obeys context deadlines and is
// closed when the test ends.
func RedisClient(t testing.TB, server *servers.Redis) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: server.Addr(), ContextTimeoutEnabled: true})
	t.Cleanup(func() { _ = client.Close() })
	return client
}
