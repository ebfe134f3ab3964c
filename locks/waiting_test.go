package locks

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"
)

// These tests run on synctest's clock, so their times are exact on any machine.

const defaultTimeout = 5 * time.Second

// countingRedis counts attempts, and grants each unless held is set.
type countingRedis struct {
	redis.Scripter
	held     atomic.Bool
	attempts atomic.Int32
}

func heldRedis() *countingRedis {
	server := new(countingRedis)
	server.held.Store(true)
	return server
}

func (r *countingRedis) EvalSha(_ context.Context, sha string, _ []string, _ ...any) *redis.Cmd {
	if sha == releaseScript.Hash() {
		return redis.NewCmdResult(int64(1), nil)
	}
	r.attempts.Add(1)
	if r.held.Load() {
		return redis.NewCmdResult([]any{"held"}, nil)
	}
	return redis.NewCmdResult([]any{"acquired", "0:token"}, nil)
}

func wantElapsed(t *testing.T, start time.Time, want time.Duration) {
	t.Helper()
	if got := time.Since(start); got != want {
		t.Errorf("returned after %v, want %v", got, want)
	}
}

func TestOneGoroutinePollsEvery50msAndAllGiveUpTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := heldRedis()
		locker := New(server, prefix, defaultTimeout)
		start := time.Now()
		var waiters sync.WaitGroup
		for range 100 {
			waiters.Go(func() {
				if _, err := locker.TryLock4Reg(t.Context(), "alice"); !errors.Is(err, ErrTimeout) {
					t.Errorf("got %v, want ErrTimeout", err)
				}
				wantElapsed(t, start, 5500*time.Millisecond)
			})
		}

		time.Sleep(4025 * time.Millisecond)
		if got := server.attempts.Load(); got != 81 {
			t.Errorf("%d attempts in 4 s, want one at the start and one every 50 ms", got)
		}
		waiters.Wait()
		wantNoQueues(t, locker)
	})
}

func TestWaiterGetsAFreedLockAtItsNextAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := heldRedis()
		locker := New(server, prefix, defaultTimeout)
		time.AfterFunc(5420*time.Millisecond, func() { server.held.Store(false) })
		start := time.Now()
		mustUnlock(t, locker, mustLock(t, locker, "alice"))
		wantElapsed(t, start, 5450*time.Millisecond)
		wantNoQueues(t, locker)
	})
}

func TestLocalWaiterFollowsWithoutPolling(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := new(countingRedis)
		locker := New(server, prefix, defaultTimeout)
		first := mustLock(t, locker, "alice")
		time.AfterFunc(1010*time.Millisecond, func() { mustUnlock(t, locker, first) })
		start := time.Now()
		mustUnlock(t, locker, mustLock(t, locker, "alice"))
		wantElapsed(t, start, 1010*time.Millisecond)
		if got := server.attempts.Load(); got != 2 {
			t.Errorf("%d attempts, want one each", got)
		}
	})
}

func TestFrozenGoroutineLosesItsTurnAtTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		locker := New(new(countingRedis), prefix, defaultTimeout)
		start := time.Now()
		mustLock(t, locker, "alice")
		mustUnlock(t, locker, mustLock(t, locker, "alice"))
		wantElapsed(t, start, defaultTimeout)
		wantNoQueues(t, locker)
	})
}

func TestCancellationEndsTheWaitAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		locker := New(heldRedis(), prefix, defaultTimeout)
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(1010*time.Millisecond, cancel)
		start := time.Now()
		var waiters sync.WaitGroup
		for range 2 { // One polls Redis, and the other queues behind it.
			waiters.Go(func() {
				if _, err := locker.TryLock4Reg(ctx, "alice"); !errors.Is(err, context.Canceled) {
					t.Errorf("got %v, want context.Canceled", err)
				}
				wantElapsed(t, start, 1010*time.Millisecond)
			})
		}
		waiters.Wait()
		wantNoQueues(t, locker)
	})
}

func TestCallersDeadlineIsNotErrTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		locker := New(new(countingRedis), prefix, defaultTimeout)
		defer mustUnlock(t, locker, mustLock(t, locker, "alice"))
		ctx, stop := context.WithTimeout(t.Context(), time.Second)
		defer stop()
		start := time.Now()
		if _, err := locker.TryLock4Reg(ctx, "alice"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want context.DeadlineExceeded", err)
		}
		wantElapsed(t, start, time.Second)
	})
}
