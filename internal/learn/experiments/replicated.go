package experiments

import (
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"roster/internal/servers"
)

// replicated is a real redis-server and its replica.
type replicated struct{ primary, replica *servers.Redis }

func startReplicated(ctx context.Context, dir string) (replicated, error) {
	primary, err := servers.StartRedis(ctx, filepath.Join(dir, "primary"))
	if err != nil {
		return replicated{}, err
	}
	host, port, _ := strings.Cut(primary.Addr(), ":")
	replica, err := servers.StartRedis(ctx, filepath.Join(dir, "replica"), "--replicaof", host, port)
	if err != nil {
		primary.Kill()
		return replicated{}, err
	}
	client := redis.NewClient(&redis.Options{Addr: primary.Addr(), PoolSize: 1})
	defer func() { _ = client.Close() }()
	until(ctx, func() bool {
		return client.Set(ctx, "probe", 1, time.Second).Err() == nil && client.Wait(ctx, 1, 50*time.Millisecond).Val() == 1
	})
	return replicated{primary, replica}, nil
}

func (r replicated) failOver(ctx context.Context) error {
	r.primary.Kill()
	client := redis.NewClient(&redis.Options{Addr: r.replica.Addr()})
	defer func() { _ = client.Close() }()
	return client.Do(ctx, "REPLICAOF", "NO", "ONE").Err()
}

func (r replicated) stop() {
	r.primary.Kill()
	r.replica.Kill()
}
