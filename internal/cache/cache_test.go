package cache

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"roster/internal/testenv"
)

func TestCacheAsideOnEveryTopology(t *testing.T) {
	clients := map[string]func(*testing.T) redis.UniversalClient{
		"single":   func(t *testing.T) redis.UniversalClient { return realRedis(t) },
		"embedded": func(t *testing.T) redis.UniversalClient { return embeddedRedis(t) },
		"sentinel": func(t *testing.T) redis.UniversalClient {
			options, err := redis.ParseFailoverURL(testenv.Sentinel(t).URL)
			must(t, err)
			return redis.NewFailoverClient(options)
		},
		"cluster": func(t *testing.T) redis.UniversalClient {
			group := testenv.Cluster(t)
			t.Cleanup(func() {
				for _, node := range group.Nodes {
					if testenv.RedisClient(t, node).DBSize(context.Background()).Val() < 2 {
						t.Errorf("the entries did not spread to %s", node.Addr())
					}
				}
			})
			options, err := redis.ParseClusterURL(group.URL)
			must(t, err)
			return redis.NewClusterClient(options)
		},
	}
	for name, connect := range clients {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client, m := connect(t), newMemory()
			t.Cleanup(func() { _ = client.Close() })
			c := open(t, client, m, patient(Defended()))
			var keys []string
			for i := range 30 {
				key := "key" + strconv.Itoa(i)
				expect(t, c, key, "", Filtered)
				write(t, c, m, key, "one 1")
				expect(t, c, key, "one 1", Loaded)
				expect(t, c, key, "one 1", Hit)
				m.set(key, "absent")
				keys = append(keys, key)
			}
			must(t, c.Announce(t.Context(), keys...))
			for _, key := range keys {
				expect(t, c, key, "absent", Loaded)
				expect(t, c, key, "absent", Hit)
			}
			if got, want := c.Stats(), (Stats{Hits: 90, Filtered: 30, Misses: 60, Loads: 60, FilterRebuilds: 1}); got != want {
				t.Errorf("stats = %+v, want %+v", got, want)
			}
		})
	}
}

func TestEveryKeyExpires(t *testing.T) {
	onBothRedises(t, func(t *testing.T, client *redis.Client) {
		m := newMemory("a", "1")
		c := open(t, client, m, patient(Defended()))
		expect(t, c, "a", "1", Loaded)
		write(t, c, m, "b", "2")
		must(t, c.Announce(t.Context(), "never written"))
		expect(t, c, "never written", "", Loaded)
		loading := hold(&m.afterLoad)
		getLater(t.Context(), c, "b")
		loading.await(t, 1)

		keys := client.Keys(t.Context(), "*").Val()
		if len(keys) != 5 {
			t.Errorf("want a filter, a value, an absent entry, a lock and a lease; got %q", keys)
		}
		for _, key := range keys {
			if client.PTTL(t.Context(), key).Val() <= 0 {
				t.Errorf("%s has no TTL", key)
			}
		}
	})
}

func TestAbsentIsCachedBriefly(t *testing.T) {
	onBothRedises(t, func(t *testing.T, client *redis.Client) {
		m, config := newMemory(), plain()
		off := open(t, client, m, config)
		expect(t, off, "a", "", Loaded)
		expect(t, off, "a", "", Loaded)

		config = patient(Defended())
		config.BloomFilter = false
		on := open(t, client, m, config)
		expect(t, on, "a", "", Loaded)
		expect(t, on, "a", "", AbsentHit)
		if ttl := client.PTTL(t.Context(), on.entryKey("a")).Val(); ttl > time.Minute {
			t.Errorf("absent for %v", ttl)
		}
		write(t, on, m, "a", "1")
		expect(t, on, "a", "1", Loaded)
	})
}

func TestFailureIsNeverCached(t *testing.T) {
	m, broken := newMemory("a", "1"), errors.New("broken")
	c := open(t, embeddedRedis(t), m, patient(Defended()))
	m.afterLoad.Store(new(func(context.Context) error { return broken }))
	if _, err := c.Get(t.Context(), "a"); !errors.Is(err, broken) {
		t.Fatalf("got %v", err)
	}
	m.afterLoad.Store(nil)
	expect(t, c, "a", "1", Loaded)
}

func TestUnreadableEntryIsAMiss(t *testing.T) {
	client := embeddedRedis(t)
	c := open(t, client, newMemory("a", "1"), patient(Defended()))
	expect(t, c, "a", "1", Loaded)
	server, _, _ := strings.Cut(client.Get(t.Context(), c.entryKey("a")).Val(), " ")
	for _, junk := range []string{"", "junk", server, server + " soon 2", server + " 99999999999999", "other absent"} {
		must(t, client.Set(t.Context(), c.entryKey("a"), junk, 0).Err())
		expect(t, c, "a", "1", Loaded)
	}
}

func TestJitterSpreadsExpiry(t *testing.T) {
	c := open(t, nil, newMemory(), Defended())
	minutes := map[time.Duration]bool{}
	for range 1000 {
		added := c.valueEntry("").ttl - c.config.TTL - c.config.StaleFor
		if added < time.Minute || added > 5*time.Minute {
			t.Fatalf("added %v", added)
		}
		minutes[added.Truncate(time.Minute)] = true
	}
	if len(minutes) < 4 {
		t.Errorf("expiry falls in the minutes %v", minutes)
	}
	if ttl := open(t, nil, newMemory(), Undefended()).valueEntry("").ttl; ttl != Undefended().TTL {
		t.Errorf("without jitter the TTL is %v", ttl)
	}
}

func TestQueueBoundsLoadsAndRefusesTheRest(t *testing.T) {
	m, config := newMemory(), plain()
	config.MaxLoads, config.MaxQueued = 2, 3
	c := open(t, embeddedRedis(t), m, config)
	loading := hold(&m.afterLoad)
	var admitted []<-chan answer
	for i := range 5 {
		admitted = append(admitted, getLater(t.Context(), c, strconv.Itoa(i)))
	}
	loading.await(t, 2)
	testenv.Eventually(t, "three loads wait", func() bool { return c.Stats().Queued == 3 })
	if _, err := c.Get(t.Context(), "one more"); !errors.Is(err, ErrBusy) || m.loads.Load() != 2 {
		t.Errorf("got %v, with %d loads running", err, m.loads.Load())
	}
	loading.open()
	for _, done := range admitted {
		must(t, (<-done).err)
	}
	if stats := c.Stats(); stats.Refused != 1 || stats.Queued != 0 || stats.Loads != 5 {
		t.Errorf("stats = %+v", stats)
	}
}

func TestCloseEndsALoad(t *testing.T) {
	client, m := embeddedRedis(t), newMemory("a", "1")
	c := open(t, client, m, patient(Defended()))
	loading := hold(&m.afterLoad)
	reader := getLater(t.Context(), c, "a")
	loading.await(t, 1)
	c.Close()
	if client.Exists(t.Context(), c.lockKey("a")).Val() != 0 {
		t.Error("the lock was left behind")
	}
	if got := <-reader; !errors.Is(got.err, context.Canceled) {
		t.Errorf("got %+v", got)
	}
}
