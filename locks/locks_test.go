package locks

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"roster/internal/testenv"
)

const (
	prefix = "lock:"
	// No test lasts this long, so such a lock is taken over only if it is backdated.
	longTimeout = time.Hour
)

// onEachRedis runs test on miniredis, as embedded Roster does, and on the real thing.
func onEachRedis(t *testing.T, test func(*testing.T, *redis.Client)) {
	t.Parallel()
	t.Run("miniredis", func(t *testing.T) {
		client := redis.NewClient(&redis.Options{Addr: miniredis.RunT(t).Addr()})
		defer client.Close()
		test(t, client)
	})
	t.Run("redis-server", func(t *testing.T) {
		test(t, testenv.RedisClient(t, testenv.Redis(t)))
	})
}

func mustLock(t *testing.T, locker *Locker, name string) *Lock {
	t.Helper()
	// The deadline turns a wait that should not happen into a failure.
	ctx, stop := context.WithTimeout(t.Context(), 30*time.Second)
	defer stop()
	lock, err := locker.TryLock4Reg(ctx, name)
	if err != nil {
		t.Fatalf("lock %s: %v", name, err)
	}
	return lock
}

func mustUnlock(t *testing.T, locker *Locker, lock *Lock) {
	t.Helper()
	if err := locker.Unlock4Reg(t.Context(), lock); err != nil {
		t.Errorf("unlock: %v", err)
	}
}

func fenceHolds(t *testing.T, client *redis.Client, lock *Lock) bool {
	key, value := lock.Fence()
	return client.Get(t.Context(), key).Val() == value
}

func plant(t *testing.T, client *redis.Client, name, value string) {
	t.Helper()
	if err := client.Set(t.Context(), prefix+name, value, 0).Err(); err != nil {
		t.Fatal(err)
	}
}

// heldFor is the value of a lock that a stranger took a while ago.
func heldFor(age time.Duration) string {
	return fmt.Sprintf("%d:stranger", time.Now().Add(-age).UnixMilli())
}

func wantNoQueues(t *testing.T, locker *Locker) {
	t.Helper()
	locker.local.mu.Lock()
	defer locker.local.mu.Unlock()
	if left := len(locker.local.queues); left != 0 {
		t.Errorf("%d local queues are left", left)
	}
}

func TestLockIsATimestampAndATokenWithATTL(t *testing.T) {
	onEachRedis(t, func(t *testing.T, client *redis.Client) {
		locker := New(client, prefix, longTimeout)
		before := time.Now().UnixMilli()
		lock := mustLock(t, locker, "alice")

		key, value := lock.Fence()
		stamp, token, _ := strings.Cut(value, ":")
		if at, _ := strconv.ParseInt(stamp, 10, 64); at < before || at > time.Now().UnixMilli() || token == "" {
			t.Errorf("the value is %q, want <ms since %d>:<token>", value, before)
		}
		if key != "lock:alice" || !fenceHolds(t, client, lock) || lock.TookOver {
			t.Errorf("got %+v, want a fresh holding of lock:alice", lock)
		}
		if ttl := client.TTL(t.Context(), key).Val(); ttl <= 2*longTimeout {
			t.Errorf("the TTL is %v, want many timeouts", ttl)
		}

		mustUnlock(t, locker, lock)
		if client.Exists(t.Context(), key).Val() != 0 {
			t.Error("the key outlived the release")
		}
	})
}

func TestOneHolderAtATimeAcrossLockers(t *testing.T) {
	onEachRedis(t, func(t *testing.T, client *redis.Client) {
		const racersEach = 10
		lockers := []*Locker{New(client, prefix, longTimeout), New(client, prefix, longTimeout)}
		var racers sync.WaitGroup
		for i := range racersEach * len(lockers) {
			locker := lockers[i%len(lockers)]
			racers.Go(func() {
				lock, err := locker.TryLock4Reg(t.Context(), "alice")
				if err != nil {
					t.Error(err)
					return
				}
				defer mustUnlock(t, locker, lock)
				// Two holders at once would lose an increment, or a fence.
				count, _ := client.Get(t.Context(), "count").Int()
				client.Set(t.Context(), "count", count+1, 0)
				if !fenceHolds(t, client, lock) {
					t.Error("a live lock was taken")
				}
			})
		}
		racers.Wait()

		if count, err := client.Get(t.Context(), "count").Int(); count != racersEach*len(lockers) {
			t.Errorf("count = %d (%v), want %d", count, err, racersEach*len(lockers))
		}
		for _, locker := range lockers {
			wantNoQueues(t, locker)
		}
	})
}

func TestOtherNamesDoNotWait(t *testing.T) {
	onEachRedis(t, func(t *testing.T, client *redis.Client) {
		locker := New(client, prefix, longTimeout)
		alice := mustLock(t, locker, "alice")
		for i := range 100 {
			mustLock(t, locker, "alice"+strconv.Itoa(i))
		}
		mustLock(t, New(client, prefix, longTimeout), "bob")
		mustLock(t, New(client, "other:", longTimeout), "alice")
		if !fenceHolds(t, client, alice) {
			t.Error("alice's lock is gone")
		}
	})
}

func TestOneAttempt(t *testing.T) {
	onEachRedis(t, func(t *testing.T, client *redis.Client) {
		locker := New(client, prefix, longTimeout)
		for _, test := range []struct {
			name, value string
			takesOver   bool
		}{
			{"fresh", heldFor(0), false},
			{"nearly expired", heldFor(longTimeout - 5*time.Minute), false},
			{"from the future", heldFor(-longTimeout), false},
			{"just expired", heldFor(longTimeout + time.Second), true},
			{"no timestamp", "left by another program", true},
		} {
			plant(t, client, test.name, test.value)
			lock := &Lock{key: prefix + test.name, token: "mine"}
			acquired, err := locker.acquire(t.Context(), lock)
			if err != nil || acquired != test.takesOver || lock.TookOver != test.takesOver {
				t.Errorf("%s: acquired %v, took over %v, error %v", test.name, acquired, lock.TookOver, err)
			}
			if test.takesOver && (!fenceHolds(t, client, lock) || client.TTL(t.Context(), lock.key).Val() <= 0) {
				t.Errorf("%s: the takeover left another value, or no TTL", test.name)
			}
			if !test.takesOver && client.Get(t.Context(), lock.key).Val() != test.value {
				t.Errorf("%s: a failed attempt changed the holder's value", test.name)
			}
		}
	})
}

func TestOneOfManyTakesOver(t *testing.T) {
	onEachRedis(t, func(t *testing.T, client *redis.Client) {
		locker := New(client, prefix, longTimeout)
		plant(t, client, "alice", heldFor(2*longTimeout))
		var winners atomic.Int32
		var racers sync.WaitGroup
		for i := range 20 {
			racers.Go(func() {
				lock := &Lock{key: prefix + "alice", token: strconv.Itoa(i)}
				acquired, err := locker.acquire(t.Context(), lock)
				if err != nil {
					t.Error(err)
				}
				if acquired && fenceHolds(t, client, lock) {
					winners.Add(1)
				}
			})
		}
		racers.Wait()
		if winners.Load() != 1 {
			t.Errorf("%d winners, want 1", winners.Load())
		}
	})
}

func TestFrozenHolderIsTakenOver(t *testing.T) {
	const timeout = 250 * time.Millisecond
	for _, sameLocker := range []bool{false, true} {
		t.Run(fmt.Sprint("same Locker ", sameLocker), func(t *testing.T) {
			onEachRedis(t, func(t *testing.T, client *redis.Client) {
				first := New(client, prefix, timeout)
				second := first
				if !sameLocker {
					second = New(client, prefix, timeout)
				}
				start := time.Now()
				frozen := mustLock(t, first, "alice")
				// On a slow machine the TTL must not come before the takeover.
				client.Persist(t.Context(), frozen.key)

				var successor *Lock
				testenv.Eventually(t, "the lock is taken over", func() bool {
					successor, _ = second.TryLock4Reg(t.Context(), "alice")
					return successor != nil
				})
				client.Persist(t.Context(), successor.key)
				if waited := time.Since(start); !successor.TookOver || waited < timeout {
					t.Errorf("took over: %v, after %v", successor.TookOver, waited)
				}
				if fenceHolds(t, client, frozen) {
					t.Error("the frozen holder could still write")
				}

				mustUnlock(t, first, frozen)
				if !fenceHolds(t, client, successor) {
					t.Error("the frozen holder released its successor's lock")
				}
			})
		})
	}
}

func TestWaitEndsWhileTheLockIsHeld(t *testing.T) {
	onEachRedis(t, func(t *testing.T, client *redis.Client) {
		const timeout = 2 * time.Second
		locker := New(client, prefix, timeout)
		// This is too young for twice the timeout, as if a second holder had followed the first.
		plant(t, client, "alice", heldFor(-timeout))
		if _, err := locker.TryLock4Reg(t.Context(), "alice"); !errors.Is(err, ErrTimeout) {
			t.Errorf("got %v, want ErrTimeout", err)
		}
	})
}

// go-redis sends a script again when its reply is lost.
func TestRepeatedAcquireFindsItsOwnLock(t *testing.T) {
	onEachRedis(t, func(t *testing.T, client *redis.Client) {
		locker := New(client, prefix, longTimeout)
		first := mustLock(t, locker, "alice")
		again := &Lock{key: first.key, token: first.token}
		if acquired, err := locker.acquire(t.Context(), again); !acquired || again.value != first.value {
			t.Errorf("acquired %v with value %q (%v), want %q", acquired, again.value, err, first.value)
		}
	})
}

func TestReleaseOutlivesItsCaller(t *testing.T) {
	onEachRedis(t, func(t *testing.T, client *redis.Client) {
		locker := New(client, prefix, longTimeout)
		lock := mustLock(t, locker, "alice")
		gone, hangUp := context.WithCancel(t.Context())
		hangUp()
		if err := locker.Unlock4Reg(gone, lock); err != nil || fenceHolds(t, client, lock) {
			t.Errorf("the lock stands (%v)", err)
		}
	})
}

func TestSecondReleaseLeavesTheNextHolderAlone(t *testing.T) {
	onEachRedis(t, func(t *testing.T, client *redis.Client) {
		locker := New(client, prefix, longTimeout)
		first := mustLock(t, locker, "alice")
		mustUnlock(t, locker, first)
		second := mustLock(t, locker, "alice")
		mustUnlock(t, locker, first)
		if !fenceHolds(t, client, second) || len(locker.local.queues["alice"].turn) != 1 {
			t.Error("the next holder lost its lock")
		}
	})
}

func TestRedisFailureIsNoTimeout(t *testing.T) {
	t.Parallel()
	server := miniredis.RunT(t)
	client := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer client.Close()
	locker := New(client, prefix, longTimeout)
	held := mustLock(t, locker, "alice")

	server.SetError("ERR broken")
	if _, err := locker.TryLock4Reg(t.Context(), "bob"); !redis.HasErrorPrefix(err, "broken") {
		t.Errorf("acquire: got %v, want Redis's error", err)
	}
	if err := locker.Unlock4Reg(t.Context(), held); !redis.HasErrorPrefix(err, "broken") {
		t.Errorf("release: got %v, want Redis's error", err)
	}
	wantNoQueues(t, locker)
}

func TestLockFromBeforeTheClockWentBackIsTakenOver(t *testing.T) {
	onEachRedis(t, func(t *testing.T, client *redis.Client) {
		locker := New(client, prefix, 10*time.Minute)
		plant(t, client, "alice", heldFor(-time.Hour))
		if !mustLock(t, locker, "alice").TookOver {
			t.Error("the lock was not taken over")
		}
		// A small correction of the clock frees no lock.
		plant(t, client, "bob", heldFor(-time.Minute))
		if acquired, err := locker.acquire(t.Context(), &Lock{key: prefix + "bob", token: "mine"}); acquired || err != nil {
			t.Errorf("got %v, %v; want the lock to be held", acquired, err)
		}
	})
}

func TestFullRedisStillLocks(t *testing.T) {
	client := testenv.RedisClient(t, testenv.Redis(t))
	locker := New(client, prefix, longTimeout)
	plant(t, client, "abandoned", heldFor(2*longTimeout))
	if err := client.ConfigSet(t.Context(), "maxmemory", "1").Err(); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"free", "abandoned"} {
		lock := mustLock(t, locker, name)
		if !fenceHolds(t, client, lock) {
			t.Errorf("the lock %q is not in Redis", name)
		}
		mustUnlock(t, locker, lock)
	}
	if left := client.DBSize(t.Context()).Val(); left != 0 {
		t.Errorf("%d keys are left", left)
	}
}
