package experiments

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"roster/internal/accounts"
	"roster/internal/learn/stack"
	"roster/internal/password"
	"roster/models"
)

var race = Experiment{
	Name:     "race",
	Question: "Several people ask for one name at the same moment. How many get it?",
	Controls: []Control{
		{Name: "people", Label: "People", Min: 2, Max: 12, Default: 6},
		{Name: "instances", Label: "Instances", Min: 1, Max: 4, Default: 2},
	},
	run: func(ctx context.Context, dir string, settings Settings) ([]Variant, error) {
		designs := []raceDesign{{"no-lock", noLock}, {"local-lock", localLock}, {"distributed-lock", distributedLock}}
		return inTurn(designs, func(design raceDesign) (Variant, error) {
			return runRace(ctx, filepath.Join(dir, design.name), design, settings["people"], settings["instances"])
		})
	},
}

const (
	raceWon  = "201"
	raceLost = "409"

	waiting   = "waits for the lock"
	signingUp = "checks the name and, if it is free, hashes and writes"
)

type raceDesign struct {
	name    string
	prepare func(s *stack.Stack, people, instances int) racer
}

// A racer signs one person up as "ann".
type racer func(ctx context.Context, person string, instance int, watch *stopwatch) (won bool, err error)

func runRace(ctx context.Context, dir string, design raceDesign, people, instances int) (Variant, error) {
	s, err := stack.Open(ctx, stack.Config{Dir: dir, Hash: password.Default, LockTimeout: patience})
	if err != nil {
		return Variant{}, err
	}
	defer s.Close()
	signUp := design.prepare(s, people, instances)

	start := time.Now()
	lanes, err := together(ctx, people, func(ctx context.Context, i int) (Lane, error) {
		instance := i * min(instances, people) / people
		watch := newStopwatch(start, fmt.Sprintf("%c%d", 'A'+instance, i+1))
		won, err := signUp(ctx, fmt.Sprint("person", i), instance, watch)
		if won {
			return watch.finish(raceWon, Good), err
		}
		return watch.finish(raceLost, Idle), err
	})
	winners := countOutcome(lanes, raceWon)
	summary := fmt.Sprintf("One person got the name, and %s told that it is taken.", counted(people-winners, "was", "were"))
	if winners != 1 {
		summary = fmt.Sprintf("%d people were told that the name is theirs. Only the last write stands.", winners)
		for i := range lanes {
			if lanes[i].Outcome == raceWon {
				lanes[i].Tone = Bad
			}
		}
	}
	return Variant{
		Name: design.name, Holds: winners == 1, Summary: summary, Timeline: lanes,
		Figures: []Figure{count("winners", winners), count("refused", people-winners), count("hashes", int(s.Hasher.Stats().Hashes))},
	}, err
}

// checkThenWrite is the sign-up that everybody writes first. The barrier makes
// those who can overlap do so on every run.
func checkThenWrite(ctx context.Context, s *stack.Stack, looked *barrier) (won bool, err error) {
	const key = "naive:account:ann"
	if taken, err := s.Redis.Exists(ctx, key).Result(); err != nil || taken == 1 {
		return false, err
	}
	looked.arrive()
	looked.wait(ctx)
	hash, err := s.Hasher.Hash(ctx, stack.Password)
	for models.CodeOf(err) == models.CodeBusy && ctx.Err() == nil {
		hash, err = s.Hasher.Hash(ctx, stack.Password) // a slow machine is no defence
	}
	if err != nil {
		return false, err
	}
	return true, s.Redis.Set(ctx, key, hash, 0).Err()
}

func noLock(s *stack.Stack, people, _ int) racer {
	looked := newBarrier(people)
	return func(ctx context.Context, _ string, _ int, watch *stopwatch) (bool, error) {
		watch.begin(signingUp, Busy)
		return checkThenWrite(ctx, s, looked)
	}
}

func localLock(s *stack.Stack, people, instances int) racer {
	looked, mutexes := newBarrier(min(people, instances)), make([]sync.Mutex, instances)
	return func(ctx context.Context, _ string, instance int, watch *stopwatch) (bool, error) {
		watch.begin(waiting, Idle)
		mutexes[instance].Lock()
		defer mutexes[instance].Unlock()
		watch.begin(signingUp, Busy)
		return checkThenWrite(ctx, s, looked)
	}
}

// distributedLock is Roster's sign-up. Everybody's first look finds the name free.
func distributedLock(s *stack.Stack, people, instances int) racer {
	looked, services := newBarrier(people), make([]*accounts.Service, instances)
	for i := range services {
		services[i] = s.NewInstance()
	}
	return func(ctx context.Context, person string, instance int, watch *stopwatch) (bool, error) {
		watch.begin(waiting, Idle)
		var firstLook sync.Once
		watched := stack.Watch(ctx, func(command redis.Cmder) {
			firstLook.Do(func() {
				looked.arrive()
				looked.wait(ctx)
			})
			switch lockReplyOf(command) {
			case lockAcquired:
				watch.begin(signingUp, Busy)
			case lockReleased:
				watch.stop()
			}
		})
		err := stack.SignUp(watched, services[instance], "ann", person)
		if models.CodeOf(err) == models.CodeUsernameTaken {
			return false, nil
		}
		return err == nil, err
	}
}
