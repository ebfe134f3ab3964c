package experiments

import (
	"context"
	"time"

	"roster/internal/learn/stack"
)

var lockFlaws = Experiment{
	Name:     "lock-flaws",
	Question: "Five unlucky schedules meet a lock with a 5 s timeout. Does it keep one owner?",
	Controls: []Control{
		{Name: "pause", Label: "A stalls for", Unit: "s", Min: 1, Max: 10, Default: 6},
		{Name: "skew", Label: "The fast clock is ahead by", Unit: "s", Min: 0, Max: 10, Default: 6},
	},
	run: runLockFlaws,
}

// A flaw is a schedule, which is played alike against both locks.
type flaw struct {
	name string
	play func(s *stage, a, b, c *client)
}

func flaws(pause, skew time.Duration) []flaw {
	return []flaw{
		{"slow-release", func(s *stage, a, b, c *client) {
			a.try()
			s.stall(a, pause)
			b.try()
			a.release()
			c.try()
		}},
		{"orphaned-lock", func(s *stage, a, b, _ *client) {
			a.try()
			s.stall(a, pause)
			b.afterReading = a.release
			if !b.try() {
				b.try()
			}
		}},
		{"overwritten-value", func(s *stage, a, b, c *client) {
			a.try()
			s.stall(a, pause)
			b.afterReading = func() { c.try() }
			b.try()
		}},
		{"fast-clock", func(s *stage, a, b, _ *client) {
			a.try()
			b.skew = skew
			s.say(Warn, "B's clock is %.0f s ahead", skew.Seconds())
			b.try()
		}},
		{"paused-writer", func(s *stage, a, b, _ *client) {
			a.try()
			s.stall(a, pause)
			if b.try() {
				b.write()
				b.release()
			}
			a.write()
		}},
	}
}

func runLockFlaws(ctx context.Context, dir string, settings Settings) ([]Variant, error) {
	s, err := stack.Open(ctx, stack.Config{Dir: dir})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	var variants []Variant
	for _, flaw := range flaws(time.Duration(settings["pause"])*time.Second, time.Duration(settings["skew"])*time.Second) {
		pair, err := inTurn([]string{"classic", "roster"}, func(name string) (Variant, error) {
			stage := newStage(ctx, s, name == "classic")
			flaw.play(stage, stage.clients[0], stage.clients[1], stage.clients[2])
			variant := stage.judge()
			variant.Name, variant.Group = name, flaw.name
			return variant, stage.err
		})
		if err != nil {
			return nil, err
		}
		variants = append(variants, pair...)
	}
	return variants, nil
}
