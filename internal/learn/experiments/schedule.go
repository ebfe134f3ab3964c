package experiments

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"roster/store"
)

// together runs n calls at once, and returns their results in order.
func together[T any](ctx context.Context, n int, call func(ctx context.Context, i int) (T, error)) ([]T, error) {
	results := make([]T, n)
	group, ctx := errgroup.WithContext(ctx)
	for i := range n {
		group.Go(func() (err error) {
			results[i], err = call(ctx, i)
			return err
		})
	}
	return results, group.Wait()
}

// inTurn runs one variant after another, so that none slows another's picture.
func inTurn[Design any](designs []Design, run func(Design) (Variant, error)) ([]Variant, error) {
	variants := make([]Variant, len(designs))
	for i, design := range designs {
		var err error
		if variants[i], err = run(design); err != nil {
			return nil, err
		}
	}
	return variants, nil
}

// barrier opens once a number of callers have arrived.
type barrier struct {
	missing atomic.Int64
	open    chan struct{}
}

func newBarrier(callers int) *barrier {
	b := &barrier{open: make(chan struct{})}
	b.missing.Store(int64(callers))
	return b
}

func (b *barrier) arrive() {
	if b.missing.Add(-1) == 0 {
		close(b.open)
	}
}

func (b *barrier) wait(ctx context.Context) {
	select {
	case <-b.open:
	case <-ctx.Done():
	}
}

func sleep(ctx context.Context, duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
}

// until polls a condition, and gives up when ctx ends.
func until(ctx context.Context, done func() bool) {
	for ctx.Err() == nil && !done() {
		sleep(ctx, time.Millisecond)
	}
}

// stopwatch records one lane of a timeline.
type stopwatch struct {
	Lane
	start   time.Time
	running bool
}

func newStopwatch(start time.Time, name string) *stopwatch {
	return &stopwatch{Lane: Lane{Name: name}, start: start}
}

// begin ends the current span, and starts another.
func (s *stopwatch) begin(label string, tone Tone) {
	s.stop()
	s.Spans, s.running = append(s.Spans, Span{From: inMilliseconds(time.Since(s.start)), Label: label, Tone: tone}), true
}

func (s *stopwatch) stop() {
	if s.running {
		s.Spans[len(s.Spans)-1].To, s.running = inMilliseconds(time.Since(s.start)), false
	}
}

func (s *stopwatch) finish(outcome string, tone Tone) Lane {
	s.stop()
	s.Outcome, s.Tone = outcome, tone
	return s.Lane
}

func countOutcome(lanes []Lane, outcome string) (n int) {
	for _, lane := range lanes {
		if lane.Outcome == outcome {
			n++
		}
	}
	return n
}

// lockReply is what one of the two scripts of package locks answered.
type lockReply string

const (
	lockAcquired lockReply = "acquired"
	lockTookOver lockReply = "took over"
	lockHeld     lockReply = "held"
	lockReleased lockReply = "released"
	lockNotMine  lockReply = "not mine"
)

// lockReplyOf returns "" for any other command.
func lockReplyOf(command redis.Cmder) lockReply {
	const firstKey = 3 // after EVALSHA, the script and the number of keys
	script, ok := command.(*redis.Cmd)
	if !ok || len(script.Args()) <= firstKey || !strings.HasPrefix(fmt.Sprint(script.Args()[firstKey]), store.LockPrefix) {
		return ""
	}
	if reply, err := script.StringSlice(); err == nil {
		return lockReply(reply[0])
	}
	if released, _ := script.Bool(); released {
		return lockReleased
	}
	return lockNotMine
}

// narrator records a story. It keeps the first error, so that a schedule reads
// as a plain list of steps.
type narrator struct {
	Story
	// look reads the columns' present state.
	look func() []string
	err  error
}

func (n *narrator) say(tone Tone, format string, args ...any) {
	n.Steps = append(n.Steps, Step{Text: fmt.Sprintf(format, args...), Tone: tone, Cells: n.look()})
}

func (n *narrator) check(err error) {
	if n.err == nil {
		n.err = err
	}
}

// orEmpty reads a missing key as "".
func orEmpty(value string, err error) (string, error) {
	if errors.Is(err, redis.Nil) {
		return "", nil
	}
	return value, err
}
