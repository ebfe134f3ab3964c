package experiments

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"roster/internal/cache"
	"roster/internal/learn/stack"
)

var breakdown = Experiment{
	Name:     "breakdown",
	Question: "A popular profile expires. Who runs its 100 ms query, and who waits?",
	Controls: []Control{
		{Name: "readers", Label: "Readers", Min: 4, Max: 40, Default: 18},
		{Name: "instances", Label: "Instances", Min: 1, Max: 4, Default: 3},
	},
	run: func(ctx context.Context, _ string, settings Settings) ([]Variant, error) {
		readers, instances := settings["readers"], settings["instances"]
		bothLocks := func(c *cache.Config) { c.LocalLock, c.RedisLock = true, true }
		designs := []hotKeyDesign{
			{cacheDesign{"no-defence", undefended}, readers},
			{cacheDesign{"local-lock", func(c *cache.Config) { c.LocalLock = true }}, instances},
			{cacheDesign{"distributed-lock", bothLocks}, 1},
			{cacheDesign{"soft-expiry", func(c *cache.Config) { bothLocks(c); c.StaleFor = cache.Defended().StaleFor }}, 1},
		}
		return inTurn(designs, func(design hotKeyDesign) (Variant, error) { return runBreakdown(ctx, design, readers, instances) })
	},
}

const (
	hotQueryTime = 100 * time.Millisecond
	readersOver  = 60 * time.Millisecond
)

type hotKeyDesign struct {
	cacheDesign
	// loaders is how many readers the design lets through to the database. No
	// query ends before so many have begun, so a slow machine cannot hide one.
	loaders int
}

func runBreakdown(ctx context.Context, design hotKeyDesign, readers, instances int) (Variant, error) {
	bench, err := newCacheBench(1)
	if err != nil {
		return Variant{}, err
	}
	defer bench.close()
	if err := cacheAndExpire(ctx, bench, design.config()); err != nil {
		return Variant{}, err
	}
	caches := make([]*cache.Cache[string], instances)
	for i := range caches {
		caches[i] = bench.newCache(design.config())
	}

	start, looked, loading := time.Now(), newBarrier(readers), newBarrier(design.loaders)
	// There is room for a query by every reader.
	queries := make(chan Lane, readers)
	bench.slow = func(ctx context.Context) {
		watch := newStopwatch(start, "refresh")
		watch.begin("runs the query", Busy)
		loading.arrive()
		sleep(ctx, hotQueryTime)
		looked.wait(ctx)
		loading.wait(ctx)
		queries <- watch.finish("query", Busy)
	}
	lanes, err := together(ctx, readers, func(ctx context.Context, i int) (Lane, error) {
		sleep(ctx, readersOver*time.Duration(i)/time.Duration(readers))
		return readHotKey(ctx, caches[i%instances], looked, newStopwatch(start, fmt.Sprintf("%c%d", 'A'+i%instances, i+1)))
	})
	if err != nil {
		return Variant{}, err
	}
	waited, longest := readers-countOutcome(lanes, "hit"), 0.0
	for _, lane := range lanes {
		longest = max(longest, lane.Spans[0].To-lane.Spans[0].From)
	}
	if countOutcome(lanes, "query") == 0 { // it ran in the background
		select {
		case refresh := <-queries:
			lanes = append(lanes, refresh)
		case <-ctx.Done():
		}
	}

	total, _ := bench.load()
	total-- // the one that cached it
	return Variant{
		Name: design.name, Holds: total <= instances, Timeline: lanes,
		Summary: fmt.Sprintf("%s, and %d of %d readers waited.", counted(total, "query", "queries"), waited, readers),
		Figures: []Figure{count("queries", total), count("waited", waited), {"longest_read_ms", math.Round(longest)}},
	}, nil
}

// cacheAndExpire leaves an entry that has just passed its TTL.
func cacheAndExpire(ctx context.Context, bench *cacheBench, config cache.Config) error {
	config.TTL = time.Millisecond
	_, err := bench.newCache(config).Get(ctx, profileKey(0))
	sleep(ctx, 2*config.TTL)
	bench.server.FastForward(2 * config.TTL)
	return err
}

func readHotKey(ctx context.Context, instance *cache.Cache[string], looked *barrier, watch *stopwatch) (Lane, error) {
	var firstLook sync.Once
	var missed bool
	watch.begin("waits for another's query", Idle)
	result, err := instance.Get(stack.Watch(ctx, func(command redis.Cmder) {
		firstLook.Do(func() {
			entry, ok := command.(*redis.StringCmd)
			missed = ok && entry.Val() == ""
			looked.arrive()
		})
	}), profileKey(0))

	switch span := &watch.Spans[0]; {
	case result.Outcome == cache.Loaded:
		span.Label, span.Tone = "runs the query", Busy
		return watch.finish("query", Busy), err
	case missed:
		return watch.finish("shared", Idle), err
	default:
		span.Label, span.Tone = "gets the old value", Good
		return watch.finish("hit", Good), err
	}
}
