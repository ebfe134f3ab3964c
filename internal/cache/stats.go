package cache

import "sync/atomic"

// Stats counts what one process's cache has done since it started.
type Stats struct {
	// Each read is one of these: answered by Redis, answered by the source, or failed.
	Hits, Misses, FailedReads uint64
	// These are among the Hits.
	StaleHits, AbsentHits, Filtered uint64
	// These are among the Misses.
	Shared, Bypassed uint64

	// Loads counts the calls of Source.Load, and FailedLoads is among them.
	Loads, FailedLoads uint64
	// Refused counts the loads that the queue turned away.
	Refused uint64
	// DroppedFills counts the loads whose lease was gone.
	DroppedFills   uint64
	FilterRebuilds uint64
	RedisErrors    uint64

	// Queued is the number of loads that are waiting now.
	Queued int64
	// RedisDown is true while reads leave Redis alone.
	RedisDown bool
}

type counters struct {
	reads                                         [outcomes]atomic.Uint64
	failedReads, loads, failedLoads, droppedFills atomic.Uint64
}

// Stats returns the counts so far.
func (c *Cache[V]) Stats() Stats {
	reads := &c.counters.reads
	s := Stats{
		FailedReads:  c.counters.failedReads.Load(),
		StaleHits:    reads[StaleHit].Load(),
		AbsentHits:   reads[AbsentHit].Load(),
		Filtered:     reads[Filtered].Load(),
		Shared:       reads[Shared].Load(),
		Bypassed:     reads[Bypassed].Load(),
		Loads:        c.counters.loads.Load(),
		FailedLoads:  c.counters.failedLoads.Load(),
		DroppedFills: c.counters.droppedFills.Load(),
		RedisErrors:  c.link.failures.Load(),
		RedisDown:    c.link.down.Load(),
	}
	s.Hits = reads[Hit].Load() + s.StaleHits + s.AbsentHits + s.Filtered
	s.Misses = reads[Loaded].Load() + s.Shared + s.Bypassed
	if c.queue != nil {
		s.Queued, s.Refused = c.queue.waiting.Load(), c.queue.refused.Load()
	}
	if c.filter != nil {
		s.FilterRebuilds = c.filter.rebuilds.Load()
	}
	return s
}
