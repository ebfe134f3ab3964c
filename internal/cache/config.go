package cache

import (
	"context"
	"time"
)

// Source is the truth behind a cache.
type Source[V any] struct {
	// Name keeps this cache's Redis keys apart from another's.
	Name string
	// Load reads one value. A key that does not exist is no error.
	Load func(ctx context.Context, key string) (value V, found bool, err error)
	// Keys passes every key that exists to each, a page at a time. It must wait
	// for the writes that were announced before it began: see [Cache.Announce].
	// Only the Bloom filter needs it.
	Keys   func(ctx context.Context, each func(page []string) error) error
	Encode func(V) string
	Decode func(string) (value V, ok bool)
}

// Config holds a cache's timing and its defences. A defence left at zero is off.
type Config struct {
	// TTL is how long a value is fresh, before jitter.
	TTL time.Duration
	// RedisTimeout bounds each command of a read.
	RedisTimeout time.Duration
	// LoadTimeout bounds a load, with its time in the queue.
	LoadTimeout time.Duration

	// Against penetration: absent.go and bloom.go.
	AbsentTTL   time.Duration
	BloomFilter bool

	// Against avalanche: jitter.go and queue.go.
	MinJitter, MaxJitter time.Duration
	MaxLoads, MaxQueued  int

	// Against breakdown: local_lock.go, redis_lock.go and soft_expiry.go.
	LocalLock, RedisLock bool
	StaleFor             time.Duration

	// Against stale fills: lease.go.
	Lease bool
}

// Undefended returns plain cache-aside, with every defence off.
func Undefended() Config {
	return Config{TTL: 10 * time.Minute, RedisTimeout: 500 * time.Millisecond, LoadTimeout: 3 * time.Second}
}

// Defended returns the product's settings, with every defence on.
func Defended() Config {
	config := Undefended()
	config.AbsentTTL, config.BloomFilter = time.Minute, true
	config.MinJitter, config.MaxJitter = time.Minute, 5*time.Minute
	config.MaxLoads, config.MaxQueued = 8, 1024
	config.LocalLock, config.RedisLock, config.StaleFor = true, true, 10*time.Minute
	config.Lease = true
	return config
}
