package cache

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/singleflight"
)

// Against breakdown, within one process: reads that miss the same key share one
// flight to the source.
//
// Plain singleflight can give an old value:
//
//  1. A flight loads v1.
//  2. Someone writes v2, invalidates, and is told that it is done.
//  3. A new read misses, joins the flight, and gets v1.
//
// So a read takes an answer only from a flight that started after it arrived. It
// sits an older one out and joins the next, which normally finds the entry filled.
type flights struct {
	group singleflight.Group
	clock atomic.Uint64 // orders arrivals and starts
}

type flight[V any] struct {
	leader, started uint64
	result          Result[V]
}

func (c *Cache[V]) missOnce(ctx context.Context, key string) (Result[V], error) {
	if !c.config.LocalLock {
		return c.miss(ctx, key)
	}
	arrived := c.flights.clock.Add(1)
	fly := func() (any, error) {
		f := flight[V]{leader: arrived, started: c.flights.clock.Add(1)}
		// The flight belongs to the cache, so that no caller's going away ends it.
		err := c.tasks.run(func(ctx context.Context) (err error) {
			f.result, err = c.miss(ctx, key)
			return err
		})
		return f, err
	}
	for waited := false; ctx.Err() == nil; waited = true {
		select {
		case <-ctx.Done():
		case landed := <-c.flights.group.DoChan(key, fly):
			f := landed.Val.(flight[V])
			if landed.Err != nil {
				return Result[V]{}, landed.Err
			}
			if f.started < arrived {
				continue
			}
			if f.result.Outcome == Loaded && f.leader != arrived || f.result.Outcome == Hit && waited {
				f.result.Outcome = Shared
			}
			return f.result, nil
		}
	}
	return Result[V]{}, ctx.Err()
}
