package limits

import (
	"context"
	"errors"
	"testing"
	"time"
)

// guess tries a password for the subject "ann".
func (r *rig) guess(network string, right bool) error {
	r.t.Helper()
	got, err := r.Guess(r.t.Context(), "ann", network, func() (bool, error) { return right, nil })
	if got.Right != (right && err == nil) {
		r.t.Errorf("a password that is %v gave %v, %v", right, got, err)
	}
	return err
}

func (r *rig) guessWrong(network string, times int) {
	r.t.Helper()
	for range times {
		r.wantWait(r.guess(network, false), 0)
	}
}

func TestDelaysDoubleUpToACap(t *testing.T) {
	r := newRig(t, Config{WrongPasswords: 3})
	r.guessWrong("first", 2)
	for _, seconds := range []time.Duration{5, 10, 20, 40, 80, 160, 320, 640, 900, 900} {
		r.guessWrong("second", 1)
		r.wantWait(r.guess("third", true), seconds*time.Second)
		r.pass(seconds*time.Second - time.Second)
		r.wantWait(r.guess("third", false), time.Second) // a refused guess lengthens nothing
		r.pass(time.Second)
	}
	r.wantWait(r.guess("third", true), 0)
}

func TestDelaySparesTheCheck(t *testing.T) {
	r := newRig(t, Config{WrongPasswords: 1})
	r.guessWrong("away", 1)
	checked := map[string]bool{}
	for subject, wait := range map[string]time.Duration{"ann": firstDelay, "bob": 0} {
		_, err := r.Guess(t.Context(), subject, "away", func() (bool, error) {
			checked[subject] = true
			return true, nil
		})
		r.wantWait(err, wait)
	}
	if checked["ann"] || !checked["bob"] {
		t.Errorf("want only bob's password checked: %v", checked)
	}
}

func TestRightGuessInABurstLearnsNothing(t *testing.T) {
	r := newRig(t, Config{WrongPasswords: 3})
	got, err := r.Guess(t.Context(), "ann", "away", func() (bool, error) {
		r.guessWrong("away", 3) // the rest of the burst finishes first
		return true, nil
	})
	r.wantWait(err, firstDelay)
	if got.Right {
		t.Error("the guess was told that it is right")
	}
}

func TestGuessCountsThoughItsCallerHangsUp(t *testing.T) {
	r := newRig(t, Config{WrongPasswords: 1})
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	got, _ := r.Guess(ctx, "ann", "away", func() (bool, error) {
		hangUp()
		return false, nil
	})
	if got.Delay != firstDelay {
		t.Errorf("the guess started a delay of %v", got.Delay)
	}
	r.wantWait(r.guess("away", true), firstDelay)
}

func TestFailedCheckIsNoGuess(t *testing.T) {
	r, busy := newRig(t, Config{WrongPasswords: 1}), errors.New("busy")
	if _, err := r.Guess(t.Context(), "ann", "away", func() (bool, error) { return false, busy }); !errors.Is(err, busy) {
		t.Errorf("got %v, want the check's error", err)
	}
	r.wantWait(r.guess("away", true), 0)
}

func TestKnownNetworkHasItsOwnCount(t *testing.T) {
	r := newRig(t, Config{WrongPasswords: 3})
	r.wantWait(r.guess("home", true), 0)
	r.guessWrong("away", 3)

	r.guessWrong("home", 2)
	r.wantWait(r.guess("home", true), 0) // clears its own count, and no other
	r.wantWait(r.guess("away", true), firstDelay)
	r.guessWrong("home", 3)
	r.wantWait(r.guess("home", true), firstDelay)

	r.wantWait(r.Trust(t.Context(), "ann", "hotel"), 0)
	r.wantWait(r.guess("hotel", true), 0)
}

func TestCountsAreForgotten(t *testing.T) {
	r := newRig(t, Config{WrongPasswords: 3})
	r.wantWait(r.guess("home", true), 0)
	r.guessWrong("away", 3)

	r.pass(24 * time.Hour)
	r.guessWrong("away", 3)
	r.wantWait(r.guess("home", false), 0)

	r.pass(29 * 24 * time.Hour)
	if keys := r.server.Keys(); len(keys) > 0 {
		t.Errorf("keys outlive 30 days: %v", keys)
	}
}

func TestDelayDoesNotGrowWhenTheClockGoesBack(t *testing.T) {
	r := newRig(t, Config{WrongPasswords: 3})
	r.guessWrong("away", 3)
	r.setClockBack(time.Hour)
	r.wantWait(r.guess("away", true), firstDelay)
	r.pass(firstDelay)
	r.guessWrong("away", 1)
	r.wantWait(r.guess("away", true), 2*firstDelay)
}
