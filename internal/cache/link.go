package cache

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	probeEvery = 100 * time.Millisecond
	warnEvery  = 30 * time.Second
	// A failed write costs more than a failed read, so it waits this many timeouts.
	writePatience = 4
)

var errDown = errors.New("the cache's Redis is not answering")

// link is the way to Redis, with a circuit breaker: once Redis stops answering,
// reads leave it alone until a probe in the background gets through.
type link struct {
	client  redis.UniversalClient
	timeout time.Duration
	tasks   *tasks
	log     *slog.Logger

	down, probing     atomic.Bool
	answers, failures atomic.Uint64
	lastWarning       atomic.Pointer[time.Time]
}

// attempt runs commands that the caller can do without.
func (l *link) attempt(ctx context.Context, commands func(context.Context) error) error {
	if l.down.Load() {
		return errDown
	}
	return l.run(ctx, l.timeout, commands)
}

// insist runs commands even while the breaker is open.
func (l *link) insist(ctx context.Context, commands func(context.Context) error) error {
	return l.run(ctx, writePatience*l.timeout, commands)
}

func (l *link) ping(ctx context.Context) error {
	return l.run(ctx, l.timeout, func(ctx context.Context) error { return l.client.Ping(ctx).Err() })
}

func (l *link) run(ctx context.Context, timeout time.Duration, commands func(context.Context) error) error {
	answersBefore := l.answers.Load()
	limited, cancel := context.WithTimeout(ctx, timeout)
	err := commands(limited)
	cancel()
	if err == nil {
		l.answers.Add(1)
		if l.down.Load() {
			l.down.Store(false)
		}
		return nil
	}
	if gaveUp(ctx) {
		return err
	}
	l.failures.Add(1)
	l.warn("the cache's Redis failed; reads go to the database", err)
	// If other commands were answered meanwhile, Redis is only busy, and sending
	// every read to the source would make things worse.
	if !isRefusal(err) && l.answers.Load() == answersBefore {
		l.down.Store(true)
		l.probe()
	}
	return err
}

// gaveUp also looks at the clock, since a socket can time out before ctx does.
func gaveUp(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ctx.Err() != nil || ok && !time.Now().Before(deadline)
}

// isRefusal tells an error reply, such as OOM, from no reply.
func isRefusal(err error) bool {
	_, ok := errors.AsType[redis.Error](err)
	return ok
}

func (l *link) probe() {
	if l.probing.Swap(true) {
		return
	}
	l.tasks.start(func(ctx context.Context) {
		for l.down.Load() {
			if l.ping(ctx) != nil && !sleep(ctx, probeEvery) {
				return
			}
		}
		l.probing.Store(false)
		if l.down.Load() { // it opened again just now
			l.probe()
		}
	})
}

// warn logs at most once in warnEvery.
func (l *link) warn(message string, err error) {
	last, now := l.lastWarning.Load(), time.Now()
	if (last == nil || now.Sub(*last) >= warnEvery) && l.lastWarning.CompareAndSwap(last, &now) {
		l.log.Warn(message, "error", err)
	}
}
