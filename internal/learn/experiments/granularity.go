package experiments

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"roster/internal/learn/stack"
	"roster/locks"
)

var granularity = Experiment{
	Name:     "granularity",
	Question: "People sign up at once, each for a different name. Who has to wait?",
	Controls: []Control{
		{Name: "people", Label: "People", Min: 2, Max: 40, Default: 24},
		{Name: "work", Label: "Each holds the lock for", Unit: "ms", Min: 10, Max: 200, Default: 40},
	},
	run: func(ctx context.Context, dir string, settings Settings) ([]Variant, error) {
		designs := []lockScope{
			{"global-lock", func(int) string { return "sign-up" }},
			{"per-username", func(person int) string { return fmt.Sprint("person", person) }},
		}
		return inTurn(designs, func(scope lockScope) (Variant, error) {
			return runGranularity(ctx, filepath.Join(dir, scope.name), scope, settings["people"], time.Duration(settings["work"])*time.Millisecond)
		})
	},
}

// shortTimeout makes a waiter give up after 750 ms, and not 5.5 s.
const shortTimeout = 250 * time.Millisecond

type lockScope struct {
	name   string
	lockOf func(person int) string
}

// turn is how one sign-up fared.
type turn struct {
	Lane
	blocked bool
	waited  time.Duration
}

func runGranularity(ctx context.Context, dir string, scope lockScope, people int, work time.Duration) (Variant, error) {
	s, err := stack.Open(ctx, stack.Config{Dir: dir, LockTimeout: shortTimeout})
	if err != nil {
		return Variant{}, err
	}
	defer s.Close()
	// With Redis's clock stopped, a busy machine cannot cause a takeover.
	s.Embedded.SetTime(time.Now())

	start, asked := time.Now(), newBarrier(people)
	turns, err := together(ctx, people, func(ctx context.Context, i int) (turn, error) {
		return takeTurn(ctx, s.NewLocker(), scope.lockOf(i), work, asked, newStopwatch(start, ""))
	})
	if err != nil {
		return Variant{}, err
	}
	elapsed := time.Since(start)

	variant := Variant{Name: scope.name}
	var blocked int
	var longest time.Duration
	slices.SortFunc(turns, func(a, b turn) int {
		return cmp.Or(cmp.Compare(a.Outcome, b.Outcome), cmp.Compare(a.Spans[0].To, b.Spans[0].To))
	})
	for i, turn := range turns {
		turn.Name = fmt.Sprint(i + 1)
		variant.Timeline, longest = append(variant.Timeline, turn.Lane), max(longest, turn.waited)
		if turn.blocked {
			blocked++
		}
	}
	done := countOutcome(variant.Timeline, "201")
	variant.Figures = []Figure{
		{"per_second", math.Round(float64(done) / elapsed.Seconds())},
		count("waited", blocked), milliseconds("longest_wait", longest), count("timeouts", people-done),
	}
	variant.Holds, variant.Summary = blocked == 0, "Nobody met anybody else's lock."
	if blocked > 0 {
		variant.Summary = fmt.Sprintf("%d of %d waited for a stranger's sign-up, and %d gave up.", blocked, people, people-done)
	}
	return variant, nil
}

// takeTurn holds a lock for a while. Nobody's work starts before all have asked.
func takeTurn(ctx context.Context, locker *locks.Locker, name string, work time.Duration, asked *barrier, watch *stopwatch) (turn, error) {
	var t turn
	arrive := sync.OnceFunc(asked.arrive)
	defer arrive()
	began := time.Now()
	watch.begin(waiting, Idle)
	lock, err := locker.TryLock4Reg(stack.Watch(ctx, func(command redis.Cmder) {
		t.blocked = t.blocked || lockReplyOf(command) == lockHeld
		arrive()
	}), name)
	t.waited = time.Since(began)
	if errors.Is(err, locks.ErrTimeout) {
		t.Lane = watch.finish("503", Bad)
		return t, nil
	}
	if err != nil {
		return t, err
	}
	watch.begin("holds the lock", Busy)
	asked.wait(ctx)
	sleep(ctx, work)
	t.Lane = watch.finish("201", Good)
	// As in a sign-up, a lock that cannot be released is left to time out.
	_ = locker.Unlock4Reg(ctx, lock)
	return t, nil
}
