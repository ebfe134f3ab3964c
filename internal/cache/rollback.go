package cache

import (
	"context"
	"maps"
	"sync"
	"time"
)

// A restart from a snapshot, or a failover, brings back entries that had been
// invalidated. Either gives Redis a new master_replid, so each entry carries the
// id of the server on which it was filled, and counts only there.
//
// An "absent" entry is checked on every read. A value is checked only if its
// server has not been seen for trustFor, which keeps a hit to one GET.
const trustFor = 100 * time.Millisecond

var serverScript = script("lib_server", "server")

// stillOn asks whether entryKey lives on the server with this id.
func (c *Cache[V]) stillOn(ctx context.Context, server, entryKey string) (bool, error) {
	asked := time.Now()
	var current string
	err := c.link.attempt(ctx, func(ctx context.Context) (err error) {
		current, err = serverScript.Run(ctx, c.link.client, []string{entryKey}).Text()
		return err
	})
	if err != nil {
		return false, err
	}
	c.servers.add(current, asked)
	return current == server, nil
}

// recentServers holds when each server was last seen. A Cluster has several.
type recentServers struct {
	mu   sync.RWMutex
	seen map[string]time.Time
}

func (r *recentServers) has(server string) bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	seen, ok := r.seen[server]
	return ok && time.Since(seen) < trustFor
}

func (r *recentServers) add(server string, seen time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.seen == nil {
		r.seen = map[string]time.Time{}
	}
	maps.DeleteFunc(r.seen, func(_ string, earlier time.Time) bool { return seen.Sub(earlier) > trustFor })
	r.seen[server] = seen
}
