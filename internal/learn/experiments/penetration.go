package experiments

import (
	"context"
	"fmt"
	"math/rand/v2"

	"roster/internal/cache"
)

var penetration = Experiment{
	Name:     "penetration",
	Question: "200 reads ask for profiles that do not exist. How many reach the database?",
	Controls: []Control{{Name: "names", Label: "Missing names to pick from", Min: 1, Max: 1000, Default: 40}},
	run: func(ctx context.Context, _ string, settings Settings) ([]Variant, error) {
		designs := []cacheDesign{
			{"no-defence", undefended},
			{"cache-absent", func(c *cache.Config) { c.AbsentTTL = cache.Defended().AbsentTTL }},
			{"bloom-filter", func(c *cache.Config) { c.BloomFilter = true }},
		}
		return together(ctx, len(designs), func(ctx context.Context, i int) (Variant, error) {
			return runPenetration(ctx, designs[i], settings["names"])
		})
	},
}

func runPenetration(ctx context.Context, design cacheDesign, names int) (Variant, error) {
	const profiles, reads, readsPerBar = 1000, 200, 10
	bench, err := newCacheBench(profiles)
	if err != nil {
		return Variant{}, err
	}
	defer bench.close()
	instance := bench.newCache(design.config())

	chart := &Chart{XLabel: "reads so far", YLabel: "of each 10 reads", Step: readsPerBar, Series: []Series{
		{Label: "reached the database", Tone: Bad}, {Label: "answered by Redis", Tone: Idle},
	}}
	// Every variant is asked for the same names in the same order.
	random, asked := rand.New(rand.NewPCG(1, 1)), map[string]bool{}
	var queries int
	for range reads / readsPerBar {
		for range readsPerBar {
			name := fmt.Sprint("nobody", random.IntN(names))
			asked[name] = true
			if _, err := instance.Get(ctx, name); err != nil {
				return Variant{}, err
			}
		}
		total, _ := bench.load()
		chart.add(total-queries, readsPerBar-(total-queries))
		queries = total
	}
	return Variant{
		Name: design.name, Holds: queries <= reads/2, Chart: chart,
		Summary: fmt.Sprintf("%d reads of %s cost %s.", reads, counted(len(asked), "name", "names"), counted(queries, "query", "queries")),
		Figures: []Figure{count("reads", reads), count("names", len(asked)), count("queries", queries)},
	}, nil
}
