package limits

import (
	"context"
	_ "embed"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	firstDelay     = 5 * time.Second
	longestDelay   = 15 * time.Minute
	forgetGuesses  = 24 * time.Hour
	forgetNetworks = 30 * 24 * time.Hour
)

//go:embed guesses.lua
var guessesSource string

var guessesScript = redis.NewScript(guessesSource)

// Guess limits the wrong passwords for one subject. It calls check, which
// reports whether the password is right, unless a delay is running.
//
// All strangers share one count. A network from which the right password has
// come has a count of its own, so strangers cannot lock the owner out.
func (l *Limiter) Guess(ctx context.Context, subject, network string, check func() (bool, error)) (bool, error) {
	if err := l.note(ctx, subject, network, "ask"); err != nil {
		return false, err
	}
	right, err := check()
	if err != nil {
		return false, err
	}
	// Many guesses may have passed the first check together. Those that finish
	// after a delay has started are refused here, right or wrong.
	event := "wrong"
	if right {
		event = "right"
	}
	if err := l.note(ctx, subject, network, event); err != nil {
		return false, err
	}
	return right, nil
}

// Trust gives a network its own count, as a right password from it would.
func (l *Limiter) Trust(ctx context.Context, subject, network string) error {
	return l.note(ctx, subject, network, "trust")
}

func (l *Limiter) note(ctx context.Context, subject, network, event string) error {
	if l.WrongPasswords == 0 {
		return nil
	}
	strangers := "rate:roster:guesses:{" + digest(subject) + "}"
	wait, err := guessesScript.Run(ctx, l.client, []string{strangers, strangers + ":" + digest(network)},
		event, l.WrongPasswords, firstDelay.Milliseconds(), longestDelay.Milliseconds(),
		forgetGuesses.Milliseconds(), forgetNetworks.Milliseconds()).Int64()
	if err != nil {
		return unavailable(err)
	}
	if wait > 0 {
		return limited(time.Duration(wait) * time.Millisecond)
	}
	return nil
}
