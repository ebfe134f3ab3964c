package cache

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"roster/internal/testenv"
)

func TestLocksCutTheLoadsOfAHotKey(t *testing.T) {
	const readersEach = 10
	for _, tt := range []struct {
		name         string
		local, redis bool
		loads        int64
	}{
		{"no lock", false, false, 2 * readersEach},
		{"local lock", true, false, 2},
		{"both locks", true, true, 1},
	} {
		t.Run(tt.name, func(t *testing.T) {
			onBothRedises(t, func(t *testing.T, client *redis.Client) {
				m, config := newMemory("hot", "1"), plain()
				config.LocalLock, config.RedisLock, config.Lease = tt.local, tt.redis, true
				loading := hold(&m.afterLoad)
				var readers []<-chan answer
				for range 2 {
					c := open(t, client, m, config)
					for range readersEach {
						readers = append(readers, getLater(t.Context(), c, "hot"))
					}
					if tt.local {
						awaitArrivals(t, c, readersEach)
					}
					if tt.redis { // the second cache has looked at the lock, and at the entry again
						testenv.Eventually(t, "the flight is under way", func() bool { return c.link.answers.Load() >= readersEach+3 })
					}
				}
				loading.await(t, tt.loads)
				loading.open()
				for _, reader := range readers {
					if got := <-reader; got.Value != "1" {
						t.Fatalf("got %+v", got)
					}
				}
				if m.loads.Load() != tt.loads {
					t.Errorf("%d loads, want %d", m.loads.Load(), tt.loads)
				}
			})
		})
	}
}

func TestDeadHoldersLockIsWaitedOut(t *testing.T) {
	client, config := embeddedRedis(t), patient(Defended())
	config.LoadTimeout = 50 * time.Millisecond
	c := open(t, client, newMemory("a", "1"), config)
	must(t, client.Set(t.Context(), c.lockKey("a"), "dead", time.Hour).Err())
	expect(t, c, "a", "1", Loaded)
}

func TestLateHolderLeavesItsSuccessorsLock(t *testing.T) {
	client := embeddedRedis(t)
	c := open(t, client, newMemory(), patient(Defended()))
	late := c.newTurn("a")
	must(t, client.Set(t.Context(), c.lockKey("a"), "successor", time.Hour).Err())
	late.end(t.Context())
	if client.Exists(t.Context(), c.lockKey("a")).Val() != 1 {
		t.Error("the successor's lock is gone")
	}
}

// ageing returns two caches whose entry for "a" is past its soft deadline.
func ageing(t *testing.T, client *redis.Client, m *memory) (one, two *Cache[string]) {
	config := patient(Defended())
	one, two = open(t, client, m, config), open(t, client, m, config)
	config.TTL, config.MinJitter, config.MaxJitter = -time.Second, 0, 0
	expect(t, open(t, client, m, config), "a", "old", Loaded)
	m.loads.Store(0)
	return one, two
}

func awaitRefreshes(t *testing.T, c *Cache[string]) {
	testenv.Eventually(t, "the refresh ends", func() bool {
		_, running := c.refreshing.Load("a")
		return !running
	})
}

func TestSoftExpiryRefreshesOnceWhileReadersGoOn(t *testing.T) {
	onBothRedises(t, func(t *testing.T, client *redis.Client) {
		m := newMemory("a", "old")
		one, two := ageing(t, client, m)
		m.set("a", "new")
		loading := hold(&m.afterLoad)
		for range 20 {
			expect(t, one, "a", "old", StaleHit)
			loading.await(t, 1)
			expect(t, two, "a", "old", StaleHit)
		}
		loading.open()
		awaitRefreshes(t, one)
		expect(t, two, "a", "new", Hit)
		if m.loads.Load() != 1 {
			t.Errorf("%d refreshes", m.loads.Load())
		}
	})
}

func TestFailedRefreshKeepsTheValueAndBacksOff(t *testing.T) {
	m := newMemory("a", "old")
	c, _ := ageing(t, embeddedRedis(t), m)
	m.afterLoad.Store(new(func(context.Context) error { return errors.New("broken") }))
	began := time.Now()
	for range 200 {
		expect(t, c, "a", "old", StaleHit)
	}
	if loads, most := m.loads.Load(), 1+int64(time.Since(began)/refreshPause); loads > most {
		t.Errorf("%d refreshes, want %d at most", loads, most)
	}
}

func TestRefreshCannotUndoAnUpdate(t *testing.T) {
	m := newMemory("a", "old")
	one, two := ageing(t, embeddedRedis(t), m)
	loading := hold(&m.afterLoad)
	expect(t, one, "a", "old", StaleHit)
	loading.await(t, 1)
	write(t, two, m, "a", "new")
	loading.open()
	awaitRefreshes(t, one)
	expect(t, one, "a", "new", Loaded)
}
