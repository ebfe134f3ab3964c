package cache

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
)

// ErrBusy means that the queue in front of the source was full, or too slow.
var ErrBusy = errors.New("too many loads are waiting")

// Against avalanche: however many reads miss, the source sees a few at a time. A
// bounded number wait, and the rest are refused at once.
type queue struct {
	running   chan struct{}
	waiting   atomic.Int64
	maxQueued int64
	refused   atomic.Uint64
}

func newQueue(maxLoads, maxQueued int) *queue {
	return &queue{running: make(chan struct{}, maxLoads), maxQueued: int64(maxQueued)}
}

func (q *queue) enter(ctx context.Context) error {
	select {
	case q.running <- struct{}{}:
		return nil
	default:
	}
	if q.waiting.Add(1) > q.maxQueued {
		q.waiting.Add(-1)
		q.refused.Add(1)
		return ErrBusy
	}
	defer q.waiting.Add(-1)
	select {
	case q.running <- struct{}{}:
		return nil
	case <-ctx.Done():
		q.refused.Add(1)
		return fmt.Errorf("%w: %w", ErrBusy, ctx.Err())
	}
}

func (q *queue) leave() {
	<-q.running
}
