package experiments

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"roster/internal/cache"
	"roster/internal/embedded"
	"roster/internal/learn/stack"
)

// cacheDesign is Roster's cache with some of its defences switched on.
type cacheDesign struct {
	name   string
	defend func(*cache.Config)
}

func undefended(*cache.Config) {}

func (d cacheDesign) config() cache.Config {
	config := cache.Undefended()
	// On a busy machine, a slow answer must not pass for an outage.
	config.RedisTimeout, config.LoadTimeout = patience, patience
	d.defend(&config)
	return config
}

// cacheBench is an empty Redis in front of a stand-in for MySQL: a map whose
// queries are counted, and can be made slow.
type cacheBench struct {
	server *embedded.Redis
	redis  *redis.Client
	caches []*cache.Cache[string]
	// slow is called once a query has read its row. Set it while none is running.
	slow func(ctx context.Context)

	mu               sync.Mutex
	rows             map[string]string
	queries, running int
}

func profileKey(i int) string { return fmt.Sprint("person", i) }

// entryKey is where package cache keeps a profile.
func entryKey(key string) string { return "cache:{profile:" + key + "}" }

func newCacheBench(rows int) (*cacheBench, error) {
	server, err := embedded.StartRedis()
	if err != nil {
		return nil, err
	}
	client, err := stack.Dial(server.URL())
	if err != nil {
		server.Close()
		return nil, err
	}
	server.SetTime(time.Now()) // entries expire only when an experiment says so
	b := &cacheBench{server: server, redis: client, rows: map[string]string{}, slow: func(context.Context) {}}
	for i := range rows {
		b.rows[profileKey(i)] = "v1"
	}
	return b, nil
}

// newCache returns the cache of one more instance.
func (b *cacheBench) newCache(config cache.Config) *cache.Cache[string] {
	source := cache.Source[string]{
		Name: "profile", Load: b.query, Keys: b.listKeys,
		Encode: func(value string) string { return value },
		Decode: func(text string) (string, bool) { return text, true },
	}
	instance := cache.New(b.redis, source, config, slog.New(slog.DiscardHandler))
	b.caches = append(b.caches, instance)
	return instance
}

func (b *cacheBench) query(ctx context.Context, key string) (string, bool, error) {
	b.mu.Lock()
	value, found := b.rows[key]
	b.queries++
	b.running++
	b.mu.Unlock()

	b.slow(ctx)

	b.mu.Lock()
	defer b.mu.Unlock()
	b.running--
	return value, found, nil
}

func (b *cacheBench) listKeys(_ context.Context, each func([]string) error) error {
	b.mu.Lock()
	keys := slices.Collect(maps.Keys(b.rows))
	b.mu.Unlock()
	return each(keys)
}

// load returns the number of queries so far, and how many are running.
func (b *cacheBench) load() (queries, running int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.queries, b.running
}

func (b *cacheBench) close() {
	for _, instance := range b.caches {
		instance.Close()
	}
	_ = b.redis.Close()
	b.server.Close()
}
