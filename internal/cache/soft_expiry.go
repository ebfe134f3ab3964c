package cache

import (
	"context"
	"time"
)

// Against breakdown, with nobody waiting: a value carries its own deadline, and
// Redis keeps it for StaleFor longer. Past the deadline readers still get it,
// while one refresh runs. An update deletes the entry, so "stale" means due for a
// check, never replaced.

// refreshPause keeps a hot key from asking a failing source on every read.
const refreshPause = time.Second

func (c *Cache[V]) isStale(deadline time.Time) bool {
	return c.config.StaleFor > 0 && time.Now().After(deadline)
}

func (c *Cache[V]) refreshInBackground(key string) {
	if _, running := c.refreshing.LoadOrStore(key, struct{}{}); running {
		return
	}
	c.tasks.start(func(ctx context.Context) {
		defer c.refreshing.Delete(key)
		if !c.refresh(ctx, key) {
			sleep(ctx, refreshPause)
		}
	})
}

func (c *Cache[V]) refresh(ctx context.Context, key string) (done bool) {
	turn := c.newTurn(key)
	if mine, _ := turn.try(ctx); !mine {
		return false
	}
	defer turn.end(ctx)
	// Another process may have just refreshed it.
	if result, hit, err := c.read(ctx, key); !hit || result.Outcome != StaleHit {
		return err == nil
	}
	result, err := c.loadAndFill(ctx, key)
	if err != nil && ctx.Err() == nil {
		c.link.warn("a cached value could not be refreshed", err)
	}
	return result.Outcome == Loaded
}
