package locks

import (
	"context"
	"sync"
	"time"
)

// localLocks queues the goroutines of one process that want the same name.
type localLocks struct {
	mu     sync.Mutex
	queues map[string]*queue
}

type queue struct {
	turn  chan struct{} // full while somebody holds the name
	users int           // the holder and the waiters; at 0 the queue is dropped
}

// lock waits for its turn at name. The turn ends by itself after timeout, or a
// frozen goroutine would keep its own process from ever reaching GETSET.
func (l *localLocks) lock(ctx context.Context, name string, timeout time.Duration) (unlock func(), err error) {
	q := l.join(name)
	select {
	case q.turn <- struct{}{}:
	case <-ctx.Done():
		l.leave(name, q)
		return nil, context.Cause(ctx)
	}
	endTurn := sync.OnceFunc(func() {
		<-q.turn
		l.leave(name, q)
	})
	expiry := time.AfterFunc(timeout, endTurn)
	return func() {
		expiry.Stop()
		endTurn()
	}, nil
}

func (l *localLocks) join(name string) *queue {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.queues == nil {
		l.queues = map[string]*queue{}
	}
	q := l.queues[name]
	if q == nil {
		q = &queue{turn: make(chan struct{}, 1)}
		l.queues[name] = q
	}
	q.users++
	return q
}

func (l *localLocks) leave(name string, q *queue) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if q.users--; q.users == 0 {
		delete(l.queues, name)
	}
}
