package experiments

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"roster/internal/cache"
)

var avalanche = Experiment{
	Name:     "avalanche",
	Question: "Profiles are cached together, for 10 minutes. What happens when they expire?",
	Controls: []Control{
		{Name: "profiles", Label: "Profiles", Min: 10, Max: 200, Default: 60},
		{Name: "jitter", Label: "Jitter: from 1 minute to", Unit: "min", Min: 1, Max: 8, Default: 5},
	},
	run: func(ctx context.Context, _ string, settings Settings) ([]Variant, error) {
		product, jitter := cache.Defended(), time.Duration(settings["jitter"])*time.Minute
		designs := []cacheDesign{
			{"one-ttl", undefended},
			{"jitter", func(c *cache.Config) { c.MinJitter, c.MaxJitter = product.MinJitter, jitter }},
			{"bounded-queue", func(c *cache.Config) { c.MaxLoads, c.MaxQueued = product.MaxLoads, product.MaxQueued }},
		}
		return together(ctx, len(designs), func(ctx context.Context, i int) (Variant, error) {
			return runAvalanche(ctx, designs[i], settings["profiles"], jitter)
		})
	},
}

const (
	// connections is the size of Roster's pool of MySQL connections.
	connections = 16
	readEvery   = 15 * time.Second
)

// runAvalanche winds Redis's clock forward, and sends a wave of reads every 15 s.
func runAvalanche(ctx context.Context, design cacheDesign, profiles int, jitter time.Duration) (Variant, error) {
	bench, err := newCacheBench(profiles)
	if err != nil {
		return Variant{}, err
	}
	defer bench.close()
	config := design.config()
	instance := bench.newCache(config)
	if _, _, err := readWave(ctx, bench, instance, profiles); err != nil {
		return Variant{}, err
	}

	from, to := config.TTL-time.Minute, config.TTL+jitter+time.Minute
	chart := &Chart{
		XLabel: "minutes since they were cached", YLabel: "queries at once", Start: from.Minutes(), Step: readEvery.Minutes(),
		Series: []Series{{Label: "at the database", Tone: Busy}, {Label: "in Roster's queue", Tone: Idle}},
		Limit:  &Limit{connections, fmt.Sprint(connections, " connections")},
	}
	var peak, peakQueued int
	bench.server.FastForward(from)
	for now := from; now < to; now += readEvery {
		running, queued, err := readWave(ctx, bench, instance, profiles)
		if err != nil {
			return Variant{}, err
		}
		chart.add(running, queued)
		peak, peakQueued = max(peak, running), max(peakQueued, queued)
		bench.server.FastForward(readEvery)
	}

	queries, _ := bench.load()
	summary := fmt.Sprintf("At the worst moment the database had %s at once.", counted(peak, "query", "queries"))
	if peakQueued > 0 {
		summary = fmt.Sprintf("The database had %d queries at once, while %d waited in the queue.", peak, peakQueued)
	}
	return Variant{
		Name: design.name, Holds: peak <= connections, Summary: summary, Chart: chart,
		Figures: []Figure{count("queries", queries-profiles), count("peak_queries", peak), count("peak_queued", peakQueued)},
	}, nil
}

// readWave reads at once every profile that is not cached. The database answers
// nothing until each read has reached it or joined the queue, and that moment is reported.
func readWave(ctx context.Context, bench *cacheBench, instance *cache.Cache[string], profiles int) (running, queued int, err error) {
	cached, err := bench.redis.Keys(ctx, "*").Result()
	if err != nil {
		return 0, 0, err
	}
	var expired []string
	for i := range profiles {
		if !slices.Contains(cached, entryKey(profileKey(i))) {
			expired = append(expired, profileKey(i))
		}
	}

	tallied := newBarrier(1)
	bench.slow = tallied.wait
	var answered atomic.Int64
	var readers sync.WaitGroup
	readers.Go(func() {
		_, err = together(ctx, len(expired), func(ctx context.Context, i int) (cache.Result[string], error) {
			defer answered.Add(1)
			return instance.Get(ctx, expired[i])
		})
	})
	until(ctx, func() bool {
		_, running = bench.load()
		queued = int(instance.Stats().Queued)
		return running+queued+int(answered.Load()) >= len(expired)
	})
	tallied.arrive()
	readers.Wait()
	return running, queued, err
}
