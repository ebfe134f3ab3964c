//go:build linux

package faults

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"roster/internal/testenv"
)

var (
	faultCount = flag.Int("faults", 0, "faults to inject at each durability level; 0 means each kind once")
	seed       = flag.Uint64("seed", 1, "seed of the schedule and of the clients' choices")
	release1   = flag.Bool("release1", false, "run release 1's program, on which each of TestCases must fail")
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestFaults(t *testing.T) {
	t.Parallel()
	// The levels mostly wait, so they run together however few cores there are.
	var running sync.WaitGroup
	for _, l := range levels {
		running.Go(func() { t.Run(l.durability, l.test) })
	}
	running.Wait()
}

func (l level) test(t *testing.T) {
	r := newRig(t, l.durability, l.redisArgs...)
	// If the run is cut short, the history so far may say why.
	defer r.checkHistories(l.seenMayBeLost)
	r.run(l, cmp.Or(*faultCount, len(l.faults)))
	r.auditStores()
	r.checkEvents()
}

func (r *rig) run(l level, count int) {
	injected := map[string]int{}
	defer r.report(injected)
	defer r.start(r.instances)()

	for i, f := range r.schedule(l, count) {
		if i == 0 || r.random.IntN(4) == 0 {
			r.saveDump()
			if r.single != nil {
				r.saveSnapshot()
			}
		}
		r.awaitWrites()
		r.awaitHealed()
		r.t.Logf("%8v  %s", time.Duration(r.now()).Round(time.Millisecond), f.name)
		injected[f.name]++
		f.inject(r)
		r.awaitHealed()
		r.checkBackupIsUnique()
	}

	// A service that refused everything would pass every other check. A slow
	// machine only takes longer to get here.
	r.awaitWrites()
	testenv.Eventually(r.t, "each kind of request has succeeded often enough", func() bool {
		return !slices.ContainsFunc(actions, func(a action) bool { return r.successes(a) < 2+count/5 })
	})
}

func (r *rig) report(injected map[string]int) {
	var text strings.Builder
	total := map[outcome]int{}
	for _, a := range actions {
		fmt.Fprintf(&text, "\n%-17s %v", a, r.counts[a])
		for o, count := range r.counts[a] {
			total[o] += count
		}
	}
	r.t.Logf("seed %d, faults: %v%s\n%-17s %v", *seed, injected, &text, "in all", total)
}
