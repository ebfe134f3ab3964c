package cache

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"testing"

	"github.com/redis/go-redis/v9"

	"roster/internal/testenv"
)

func filtered() Config {
	config := plain()
	config.BloomFilter = true
	return config
}

func numbered(prefix string, count int) []string {
	keys := make([]string, count)
	for i := range keys {
		keys[i] = prefix + strconv.Itoa(i)
	}
	return keys
}

func awaitFilter(t *testing.T, c *Cache[string]) {
	t.Helper()
	testenv.Eventually(t, "the filter is back", func() bool { return c.filter.rulesOut(t.Context(), "no such key") })
}

// maybes counts the keys that the filter lets through.
func maybes(t *testing.T, c *Cache[string], keys []string) (count int) {
	t.Helper()
	for _, key := range keys {
		switch answer := c.filter.check(t.Context(), key); answer {
		case "maybe":
			count++
		case "no filter":
			t.Fatal(answer)
		}
	}
	return count
}

func TestGoAndLuaSetTheSameBits(t *testing.T) {
	onBothRedises(t, func(t *testing.T, client *redis.Client) {
		c, keys := open(t, client, newMemory(), filtered()), numbered("key", 150)
		awaitFilter(t, c)
		must(t, c.Announce(t.Context(), keys...))
		var found []fingerprint
		for _, key := range keys {
			found = append(found, fingerprintOf(key))
		}
		want, _ := newBitmap(found)
		stored := client.Get(t.Context(), c.filter.key).Val()
		if stored[len(stored)-len(want):] != string(want) {
			t.Error("the bitmaps differ")
		}
	})
}

func TestFilterOfAMillionKeys(t *testing.T) {
	client, keys := realRedis(t), numbered("key", 1_000_000)
	c := open(t, client, newMemory(), filtered())
	c.filter.keys = func(_ context.Context, each func([]string) error) error {
		// As one page, they could outlast the claim.
		for page := range slices.Chunk(keys, 2000) {
			if err := each(page); err != nil {
				return err
			}
		}
		return nil
	}
	must(t, c.filter.rebuild(t.Context()))
	if passed := maybes(t, c, keys[:1000]); passed != 1000 {
		t.Errorf("%d of 1,000 existing keys pass", passed)
	}
	passed := maybes(t, c, numbered("other", 5000))
	t.Logf("%d bytes; %d of 5,000 other keys pass", client.StrLen(t.Context(), c.filter.key).Val(), passed)
	if passed > 5 {
		t.Error("too many false positives")
	}
}

func TestEachPageRenewsTheClaim(t *testing.T) {
	onBothRedises(t, func(t *testing.T, client *redis.Client) {
		c := open(t, client, newMemory(), filtered())
		c.filter.keys = func(ctx context.Context, each func([]string) error) error {
			for _, key := range numbered("key", 3) {
				// With no TTL before the page, one after it can only be a renewal.
				must(t, client.Persist(ctx, c.filter.key).Err())
				must(t, each([]string{key}))
				if ttl := client.PTTL(ctx, c.filter.key).Val(); ttl <= 0 {
					t.Errorf("after the page with %s, the claim's TTL is %v", key, ttl)
				}
			}
			return nil
		}
		must(t, c.filter.rebuild(t.Context()))
	})
}

func TestFullFilterIsUsefulAndThenGrows(t *testing.T) {
	client, m := realRedis(t), newMemory()
	c := open(t, client, m, filtered())
	awaitFilter(t, c)
	keys := numbered("key", minBits/bitsPerKey+100)
	for _, key := range keys {
		m.set(key, "1")
	}
	fit, extra := keys[:len(keys)-100], keys[len(keys)-100:]
	for range 2 { // updates take no room
		must(t, c.Announce(t.Context(), fit...))
	}
	passed := maybes(t, c, numbered("other", 5000))
	t.Logf("when full, %d of 5,000 other keys pass", passed)
	if passed > 40 {
		t.Error("too many false positives")
	}

	before := client.StrLen(t.Context(), c.filter.key).Val()
	must(t, c.Announce(t.Context(), extra...))
	awaitFilter(t, c)
	if after := client.StrLen(t.Context(), c.filter.key).Val(); after <= before || maybes(t, c, extra) != len(extra) {
		t.Errorf("the filter went from %d to %d bytes, or lost keys", before, after)
	}
}

func TestDamagedFilterHidesNothing(t *testing.T) {
	for name, damage := range map[string]func(whole string) string{
		"cut short":   func(whole string) string { return whole[:200] },
		"no header":   func(whole string) string { return string(make([]byte, len(whole))) },
		"other bytes": func(string) string { return "junk" },
	} {
		t.Run(name, func(t *testing.T) {
			onBothRedises(t, func(t *testing.T, client *redis.Client) {
				m := newMemory("a", "1")
				c := open(t, client, m, filtered())
				awaitFilter(t, c)
				must(t, client.Set(t.Context(), c.filter.key, damage(client.Get(t.Context(), c.filter.key).Val()), 0).Err())
				write(t, c, m, "b", "2")
				expect(t, c, "a", "1", Loaded)
				awaitFilter(t, c)
				expect(t, c, "b", "2", Loaded)
			})
		})
	}
}

func TestKeyCreatedDuringARebuild(t *testing.T) {
	for name, flush := range map[string]bool{"is added to it": false, "after a flush voids it": true} {
		t.Run(name, func(t *testing.T) {
			onBothRedises(t, func(t *testing.T, client *redis.Client) {
				m := newMemory()
				builder, writer := open(t, client, m, filtered()), open(t, client, m, filtered())
				scanning, rebuilt := hold(&m.afterScan), make(chan error)
				go func() { rebuilt <- builder.filter.rebuild(t.Context()) }()
				scanning.await(t, 1)
				scanning.letOthersPass()
				if flush {
					must(t, client.FlushAll(t.Context()).Err())
				}
				write(t, writer, m, "a", "1")
				scanning.open()
				if err := <-rebuilt; errors.Is(err, errClaimLost) != flush {
					t.Errorf("the rebuild ended with %v", err)
				}
				awaitFilter(t, writer)
				expect(t, writer, "a", "1", Loaded)
			})
		})
	}
}

func TestInstancesShareOneRebuild(t *testing.T) {
	client, m := realRedis(t), newMemory()
	one, two := open(t, client, m, filtered()), open(t, client, m, filtered())
	scanning := hold(&m.afterScan)
	first := getLater(t.Context(), one, "a")
	scanning.await(t, 1)
	second := getLater(t.Context(), two, "b")
	testenv.Eventually(t, "the second tries to claim", func() bool { return two.link.answers.Load() >= 3 })
	scanning.open()
	if a, b := <-first, <-second; a.Outcome != Filtered || b.Outcome != Filtered || m.scans.Load() != 1 {
		t.Errorf("got %+v and %+v, after %d scans", a, b, m.scans.Load())
	}
}

func TestFailedRebuildPublishesNothingAndIsRetried(t *testing.T) {
	client, m := embeddedRedis(t), newMemory("a", "1")
	c := open(t, client, m, filtered())
	m.afterScan.Store(new(func(context.Context) error { return errors.New("broken") }))
	expect(t, c, "b", "", Loaded)
	if client.Exists(t.Context(), c.filter.key).Val() != 0 {
		t.Error("the claim was kept")
	}
	m.afterScan.Store(nil)
	awaitFilter(t, c)
}
