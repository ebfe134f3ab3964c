//go:build linux

package faults

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"roster/internal/testenv"
)

var (
	faultCount = flag.Int("faults", 0, "faults to inject at each level; 0 means each kind once")
	onlyFault  = flag.String("only", "", "inject only the faults whose name matches this regular expression")
	seed       = flag.Uint64("seed", 1, "seed of the schedule and of the clients' choices")
	release1   = flag.Bool("release1", false, "run release 1's program, on which each of TestCases must fail")
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestFaults(t *testing.T) {
	t.Parallel()
	// The levels mostly wait, so they run together however few cores there are.
	var running sync.WaitGroup
	for _, l := range levels {
		running.Go(func() { t.Run(l.name, l.test) })
	}
	running.Wait()
}

func (l level) test(t *testing.T) {
	wanted := regexp.MustCompile(*onlyFault)
	l.faults = slices.DeleteFunc(slices.Clone(l.faults), func(f fault) bool { return !wanted.MatchString(f.name) })
	if len(l.faults) == 0 {
		t.Skip("-only matches none of this level's faults")
	}
	r := newRig(t, l.durability, l.layout, l.redisArgs...)
	// If the run is cut short, the history so far may say why.
	defer r.checkHistories(l.seenMayBeLost)
	r.run(l, cmp.Or(*faultCount, len(l.faults)))
	r.auditStores()
	r.auditCodes()
	r.checkEvents()
}

func (r *rig) run(l level, count int) {
	injected := map[string]tally{}
	defer r.report(injected)
	r.resident = r.registerResident()
	defer r.start(r.instances)()

	for i, f := range r.schedule(l, count) {
		if i == 0 || r.random.IntN(4) == 0 {
			r.saveDump()
			if l.layout == oneRedis {
				r.saveSnapshot()
			}
		}
		r.awaitWrites()
		r.awaitHealed()
		r.t.Logf("%8v  %s", time.Duration(r.now()).Round(time.Millisecond), f.name)
		start := time.Now()
		r.probeDuring(f, func() {
			f.inject(r)
			r.awaitHealed()
		})
		r.checkStoresAgree()
		injected[f.name] = tally{injected[f.name].count + 1, injected[f.name].took + time.Since(start)}
	}

	// A service that refused everything would pass every other check. A slow
	// machine only takes longer to get here.
	r.awaitWrites()
	testenv.Eventually(r.t, "each kind of request has succeeded often enough", func() bool {
		return !slices.ContainsFunc(actions, func(a action) bool { return r.successes(a) < 2+count/5 })
	})
}

type tally struct {
	count int
	took  time.Duration
}

func (r *rig) report(injected map[string]tally) {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(injected)) {
		count := injected[name].count
		fmt.Fprintf(&text, "\n%4d of %.1f s  %s", count, injected[name].took.Seconds()/float64(count), name)
	}
	total := map[outcome]int{}
	for _, a := range actions {
		fmt.Fprintf(&text, "\n%-17s %v", a, r.counts[a])
		for o, count := range r.counts[a] {
			total[o] += count
		}
	}
	r.t.Logf("seed %d, faults:%s\n%-17s %v\n%d probes of a whole Redis, of which %d were excused",
		*seed, &text, "in all", total, r.probes.Load(), r.excusedProbes.Load())
}
