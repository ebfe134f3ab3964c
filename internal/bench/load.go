//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// result is one round of one load.
type result struct {
	perSecond float64
	p50, p99  time.Duration
	// cpu is the server process's, for each request. The stores' is not in it.
	cpu    time.Duration
	peakMB float64
}

// lasting returns a condition that holds for a duration from now.
func lasting(duration time.Duration) func() bool {
	start := time.Now()
	return func() bool { return time.Since(start) < duration }
}

// repeat keeps each of the workers busy while a condition holds, and times their calls.
func repeat(ctx context.Context, pid int, goOn func() bool, workers []func() error) (result, error) {
	var mu sync.Mutex
	var times []time.Duration
	group, ctx := errgroup.WithContext(ctx)
	start, cpuBefore := time.Now(), cpuTime(pid)
	for _, work := range workers {
		group.Go(func() error {
			var own []time.Duration
			for began := time.Now(); goOn(); {
				if err := cmp.Or(ctx.Err(), work()); err != nil {
					return err
				}
				ended := time.Now()
				own, began = append(own, ended.Sub(began)), ended
			}
			mu.Lock()
			defer mu.Unlock()
			times = append(times, own...)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return result{}, err
	}
	return result{
		perSecond: float64(len(times)) / time.Since(start).Seconds(),
		p50:       percentile(times, 50), p99: percentile(times, 99),
		cpu: (cpuTime(pid) - cpuBefore) / time.Duration(len(times)), peakMB: peakMB(pid),
	}, nil
}

// load has each connection repeat a call. Any unexpected answer fails the benchmark.
func (s *server) load(ctx context.Context, duration time.Duration, connections int, call func(*client) error) (result, error) {
	return s.loadWhile(ctx, lasting(duration), connections, call)
}

func (s *server) loadWhile(ctx context.Context, goOn func() bool, connections int, call func(*client) error) (result, error) {
	workers := make([]func() error, connections)
	for i := range workers {
		c, err := s.dial()
		if err != nil {
			return result{}, err
		}
		defer c.Close()
		workers[i] = func() error { return call(c) }
	}
	return repeat(ctx, s.pid, goOn, workers)
}

func percentile[T cmp.Ordered](values []T, percent int) T {
	slices.Sort(values)
	return values[(len(values)-1)*percent/100]
}

// contender is one side of a comparison.
type contender struct {
	name  string
	round func() (result, error)
}

type standing struct {
	name string
	result
	// ratio is to the first contender's rate, round by round, which cancels a machine's drift.
	ratio float64
}

type comparison struct {
	work      string
	standings []standing
}

// compare lets the contenders take turns, and prints the medians.
func (b *bench) compare(work string, contenders ...contender) (comparison, error) {
	results, ratios := make([][]result, len(contenders)), make([][]float64, len(contenders))
	for round := range b.Rounds {
		for i, c := range contenders {
			r, err := c.round()
			if err != nil {
				return comparison{}, fmt.Errorf("%s, %s: %w", work, c.name, err)
			}
			results[i] = append(results[i], r)
			ratios[i] = append(ratios[i], r.perSecond/results[0][round].perSecond)
		}
	}
	fmt.Printf("%-34s %9s %6s %12s %9s %9s %9s %8s\n", work, "a second", "ratio", "(range)", "p50", "p99", "CPU each", "peak MB")
	made := comparison{work: work}
	for i, c := range contenders {
		slices.SortFunc(results[i], func(a, b result) int { return cmp.Compare(a.perSecond, b.perSecond) })
		s := standing{c.name, results[i][(b.Rounds-1)/2], percentile(ratios[i], 50)}
		fmt.Printf("  %-32s %9.0f %6.2f  (%.2f-%.2f) %9s %9s %9s %8.0f\n", s.name, s.perSecond, s.ratio,
			slices.Min(ratios[i]), slices.Max(ratios[i]), short(s.p50), short(s.p99), short(s.cpu), s.peakMB)
		made.standings = append(made.standings, s)
	}
	return made, nil
}

// short rounds to three digits.
func short(d time.Duration) time.Duration {
	unit := time.Duration(1)
	for d >= 1000*unit {
		unit *= 10
	}
	return d.Round(unit)
}
