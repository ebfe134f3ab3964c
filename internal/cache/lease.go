package cache

import (
	"context"
	"crypto/rand"
	"fmt"
)

// Against stale fills:
//
//  1. A reader misses, and loads v1.
//  2. A writer stores v2, and deletes the entry, which is not there yet.
//  3. The reader fills the entry with v1, and it stays for a whole TTL.
//
// So a reader takes a lease before it loads, step 2 deletes the lease too, and a
// fill without its lease is dropped.
type lease struct {
	token string
	// server stamps the entry. A lease that a snapshot brings back therefore fills
	// an entry that nobody believes.
	server string
}

var (
	leaseScript = script("lib_server", "lease")
	fillScript  = script("fill")
)

func (c *Cache[V]) takeLease(ctx context.Context, key string) (taken lease, err error) {
	ttl := c.config.LoadTimeout + 2*c.config.RedisTimeout
	err = c.link.attempt(ctx, func(ctx context.Context) error {
		reply, err := leaseScript.Run(ctx, c.link.client, []string{c.leaseKey(key)}, rand.Text(), ttl.Milliseconds()).StringSlice()
		if err != nil {
			return fmt.Errorf("take a lease: %w", err)
		}
		taken = lease{token: reply[0], server: reply[1]}
		return nil
	})
	return taken, err
}

func (c *Cache[V]) fill(ctx context.Context, key string, held lease, e entry) {
	// If this fails, the next read loads again.
	_ = c.link.attempt(ctx, func(ctx context.Context) error {
		filled, err := fillScript.Run(ctx, c.link.client, []string{c.entryKey(key), c.leaseKey(key)},
			c.config.Lease, held.token, held.server+" "+e.body, e.ttl.Milliseconds()).Bool()
		if err == nil && !filled {
			c.counters.droppedFills.Add(1)
		}
		return err
	})
}
