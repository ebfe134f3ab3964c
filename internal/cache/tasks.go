package cache

import (
	"context"
	"sync"
	"time"
)

// tasks owns the work that outlives a caller.
type tasks struct {
	ctx     context.Context
	cancel  context.CancelFunc
	mu      sync.RWMutex // keeps a task from joining while stop begins to wait
	running sync.WaitGroup
}

func newTasks() *tasks {
	ctx, cancel := context.WithCancel(context.Background())
	return &tasks{ctx: ctx, cancel: cancel}
}

func (t *tasks) join() error {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if err := t.ctx.Err(); err != nil {
		return err
	}
	t.running.Add(1)
	return nil
}

// run does a task in this goroutine.
func (t *tasks) run(task func(context.Context) error) error {
	if err := t.join(); err != nil {
		return err
	}
	defer t.running.Done()
	return task(t.ctx)
}

// start does a task in a new goroutine, or not at all after stop.
func (t *tasks) start(task func(context.Context)) {
	if t.join() != nil {
		return
	}
	go func() {
		defer t.running.Done()
		task(t.ctx)
	}()
}

func (t *tasks) stop() {
	t.mu.Lock()
	t.cancel()
	t.mu.Unlock()
	t.running.Wait()
}

// sleep returns false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
