package cache

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"roster/internal/embedded"
	"roster/internal/testenv"
)

// memory is a source whose loads a test can count, hold and fail.
type memory struct {
	mu           sync.Mutex
	values       map[string]string
	loads, scans atomic.Int64
	// Each hook runs after the values were read.
	afterLoad, afterScan atomic.Pointer[func(context.Context) error]
}

func newMemory(keysAndValues ...string) *memory {
	m := &memory{values: map[string]string{}}
	for pair := range slices.Chunk(keysAndValues, 2) {
		m.values[pair[0]] = pair[1]
	}
	return m
}

func (m *memory) set(key, value string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.values[key] = value
}

func runHook(ctx context.Context, hook *atomic.Pointer[func(context.Context) error]) error {
	if run := hook.Load(); run != nil {
		return (*run)(ctx)
	}
	return nil
}

func (m *memory) source() Source[string] {
	return Source[string]{
		Name: "test",
		Load: func(ctx context.Context, key string) (string, bool, error) {
			m.mu.Lock()
			value, found := m.values[key]
			m.mu.Unlock()
			m.loads.Add(1)
			return value, found, runHook(ctx, &m.afterLoad)
		},
		Keys: func(ctx context.Context, each func([]string) error) error {
			m.mu.Lock()
			keys := slices.Collect(maps.Keys(m.values))
			m.mu.Unlock()
			m.scans.Add(1)
			if err := each(keys); err != nil {
				return err
			}
			return runHook(ctx, &m.afterScan)
		},
		Encode: func(value string) string { return value },
		Decode: func(text string) (string, bool) { return text, true },
	}
}

// gate holds whatever reaches a hook until it is opened.
type gate struct {
	hook    *atomic.Pointer[func(context.Context) error]
	reached atomic.Int64
	opened  chan struct{}
}

func hold(hook *atomic.Pointer[func(context.Context) error]) *gate {
	g := &gate{hook: hook, opened: make(chan struct{})}
	wait := func(ctx context.Context) error {
		g.reached.Add(1)
		select {
		case <-g.opened:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	hook.Store(&wait)
	return g
}

func (g *gate) await(t *testing.T, count int64) {
	t.Helper()
	testenv.Eventually(t, "the gate is reached", func() bool { return g.reached.Load() >= count })
}

// letOthersPass keeps holding only those that are waiting already.
func (g *gate) letOthersPass() { g.hook.Store(nil) }
func (g *gate) open()          { close(g.opened) }

// patient has timeouts that a busy machine does not reach.
func patient(config Config) Config {
	config.RedisTimeout, config.LoadTimeout = 30*time.Second, 2*time.Minute
	return config
}

func plain() Config { return patient(Undefended()) }

func open(t testing.TB, client redis.UniversalClient, m *memory, config Config) *Cache[string] {
	c := New(client, m.source(), config, slog.New(slog.DiscardHandler))
	t.Cleanup(c.Close)
	return c
}

func realRedis(t testing.TB) *redis.Client {
	return testenv.RedisClient(t, testenv.Redis(t))
}

func embeddedRedis(t testing.TB) *redis.Client {
	server, err := embedded.StartRedis()
	must(t, err)
	t.Cleanup(server.Close)
	return server.Client()
}

func onBothRedises(t *testing.T, test func(*testing.T, *redis.Client)) {
	t.Run("redis", func(t *testing.T) { test(t, realRedis(t)) })
	t.Run("embedded", func(t *testing.T) { test(t, embeddedRedis(t)) })
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expect reads key. An empty value stands for "not found".
func expect(t testing.TB, c *Cache[string], key, value string, outcome Outcome) {
	t.Helper()
	got, err := c.Get(t.Context(), key)
	if want := (Result[string]{value, value != "", outcome}); err != nil || got != want {
		t.Fatalf("Get(%q) = %+v, %v; want %+v", key, got, err, want)
	}
}

func write(t testing.TB, c *Cache[string], m *memory, key, value string) {
	t.Helper()
	must(t, c.Announce(t.Context(), key))
	m.set(key, value)
	must(t, c.Invalidate(t.Context(), key))
}

type answer struct {
	Result[string]
	err error
}

func getLater(ctx context.Context, c *Cache[string], key string) <-chan answer {
	done := make(chan answer, 1)
	go func() {
		result, err := c.Get(ctx, key)
		done <- answer{result, err}
	}()
	return done
}

// awaitArrivals waits until count reads have reached the local lock of a cache
// that has started one flight.
func awaitArrivals(t *testing.T, c *Cache[string], count uint64) {
	t.Helper()
	testenv.Eventually(t, "the reads have missed", func() bool { return c.flights.clock.Load() >= count+1 })
}
