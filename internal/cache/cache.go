// Package cache is cache-aside in Redis over a loader function.
//
// This file is the plain pattern. Each defence has a file of its own, and a
// switch in [Config].
package cache

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"github.com/redis/go-redis/v9"
)

// Outcome says where an answer came from.
type Outcome int

// The outcomes of a read.
const (
	Hit       Outcome = iota // a fresh value in Redis
	StaleHit                 // a value past its soft deadline, which is being refreshed
	AbsentHit                // an "absent" entry
	Filtered                 // the Bloom filter rules the key out
	Loaded                   // this read loaded from the source
	Shared                   // another read's load
	Bypassed                 // the source, because Redis failed
	outcomes
)

// Result is the answer to a read.
type Result[V any] struct {
	Value   V
	Found   bool
	Outcome Outcome
}

// Cache reads values of type V through Redis. Any number of processes may cache
// one source in the same Redis.
type Cache[V any] struct {
	source Source[V]
	config Config

	link       *link
	tasks      *tasks
	servers    recentServers
	filter     *filter // nil when off
	queue      *queue  // nil when off
	flights    flights
	refreshing sync.Map // the keys that are being refreshed
	counters   counters
}

// New returns a cache, without any I/O. The client must obey context deadlines.
func New[V any](client redis.UniversalClient, source Source[V], config Config, log *slog.Logger) *Cache[V] {
	c := &Cache[V]{source: source, config: config, tasks: newTasks()}
	c.link = &link{client: client, timeout: config.RedisTimeout, tasks: c.tasks, log: log.With("cache", source.Name)}
	if config.BloomFilter {
		c.filter = &filter{key: filterKey(source.Name), keys: source.Keys, link: c.link, tasks: c.tasks}
	}
	if config.MaxLoads > 0 {
		c.queue = newQueue(config.MaxLoads, config.MaxQueued)
	}
	return c
}

// Close stops the background work and waits for it. It leaves the client open.
func (c *Cache[V]) Close() {
	c.tasks.stop()
}

// Get returns key's value. A failure of Redis is no error: the source answers.
// The errors are [ErrBusy], the loader's and ctx's.
func (c *Cache[V]) Get(ctx context.Context, key string) (Result[V], error) {
	result, hit, _ := c.read(ctx, key)
	if !hit {
		var err error
		if result, err = c.missOnce(ctx, key); err != nil {
			c.counters.failedReads.Add(1)
			return Result[V]{}, err
		}
	}
	if result.Outcome == StaleHit {
		c.refreshInBackground(key)
	}
	c.counters.reads[result.Outcome].Add(1)
	return result, nil
}

// miss answers a read that found no entry.
func (c *Cache[V]) miss(ctx context.Context, key string) (Result[V], error) {
	if c.filter != nil && c.filter.rulesOut(ctx, key) {
		return Result[V]{Outcome: Filtered}, nil
	}
	for turn := c.newTurn(key); ; {
		mine, err := turn.try(ctx)
		if err != nil {
			return c.load(ctx, key, Bypassed)
		}
		if mine {
			defer turn.end(ctx)
		}
		// Whoever had the turn before may have filled the entry.
		result, hit, err := c.read(ctx, key)
		switch {
		case err != nil:
			return c.load(ctx, key, Bypassed)
		case hit:
			return result, nil
		case mine || !turn.wait(ctx):
			return c.loadAndFill(ctx, key)
		}
	}
}

func (c *Cache[V]) loadAndFill(ctx context.Context, key string) (Result[V], error) {
	lease, err := c.takeLease(ctx, key)
	if err != nil {
		return c.load(ctx, key, Bypassed)
	}
	result, err := c.load(ctx, key, Loaded)
	if err != nil {
		return result, err // a failure is never cached
	}
	if result.Found {
		c.fill(ctx, key, lease, c.valueEntry(result.Value))
	} else {
		c.fill(ctx, key, lease, c.absentEntry())
	}
	return result, nil
}

func (c *Cache[V]) load(ctx context.Context, key string, outcome Outcome) (Result[V], error) {
	if err := ctx.Err(); err != nil {
		return Result[V]{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.config.LoadTimeout)
	defer cancel()
	if c.queue != nil {
		if err := c.queue.enter(ctx); err != nil {
			return Result[V]{}, err
		}
		defer c.queue.leave()
	}
	c.counters.loads.Add(1)
	value, found, err := c.source.Load(ctx, key)
	if err != nil {
		c.counters.failedLoads.Add(1)
		return Result[V]{}, fmt.Errorf("load %s: %w", c.source.Name, err)
	}
	return Result[V]{Value: value, Found: found, Outcome: outcome}, nil
}

// Announce goes before a write that may create keys, and the write must not
// commit if it fails. So no crash can leave a key that the filter rules out.
//
// A rebuild that starts between Announce and the commit has to learn of the key
// from Source.Keys. With SQL, announce inside the transaction, after the INSERT,
// and list the keys with a locking read.
//
// It fails at once if Redis is known to be down. [Cache.Reachable] looks again.
func (c *Cache[V]) Announce(ctx context.Context, keys ...string) error {
	// The caller holds locks. If each writer that queues for them waited for a hung
	// Redis in turn, the locks would be held for the sum of those waits.
	if c.link.down.Load() {
		return errDown
	}
	if c.filter != nil {
		if err := c.filter.add(ctx, keys); err != nil {
			return fmt.Errorf("add to the %s filter: %w", c.source.Name, err)
		}
	}
	// If the writer dies after its commit, the old entries are already gone.
	return c.Invalidate(ctx, keys...)
}

// Invalidate goes after a write. It drops the keys' entries and revokes their
// leases. Once it returns nil, no new read gives an older value.
func (c *Cache[V]) Invalidate(ctx context.Context, keys ...string) error {
	err := c.link.insist(ctx, func(ctx context.Context) error {
		pipe := c.link.client.Pipeline()
		for _, key := range keys {
			// The lock goes too, as nobody should wait for a load that cannot fill.
			pipe.Del(ctx, c.entryKey(key), c.leaseKey(key), c.lockKey(key))
		}
		_, err := pipe.Exec(ctx)
		return err
	})
	if err != nil {
		return fmt.Errorf("invalidate the %s cache: %w", c.source.Name, err)
	}
	return nil
}

// Reachable lets a writer learn of an outage before it opens a transaction. It
// costs nothing while Redis is answering.
func (c *Cache[V]) Reachable(ctx context.Context) error {
	if !c.link.down.Load() {
		return nil
	}
	return c.link.ping(ctx)
}
