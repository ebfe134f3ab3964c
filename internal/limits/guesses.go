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
//
// On a full Redis it fails, for right and wrong alike. Strangers choose the
// subjects, so their counts could grow without bound.
func (l *Limiter) Guess(ctx context.Context, subject, network string, check func() (bool, error)) (bool, error) {
	return l.guess(ctx, subject, network, false, check)
}

// Confirm is Guess for a caller who is signed in as the subject. It works on a
// full Redis too, where it adds at most one key for each account.
func (l *Limiter) Confirm(ctx context.Context, subject, network string, check func() (bool, error)) (bool, error) {
	return l.guess(ctx, subject, network, true, check)
}

// ConfirmCovers reports whether a caller may go on to Confirm after this error
// of Allow. That is so if Redis is too full to count the attempt, and Confirm
// will still limit the guessing.
func (l *Limiter) ConfirmCovers(err error) bool {
	return l.WrongPasswords > 0 && isFull(err)
}

func (l *Limiter) guess(ctx context.Context, subject, network string, evenIfFull bool, check func() (bool, error)) (bool, error) {
	if err := l.note(ctx, subject, network, "ask", evenIfFull); err != nil {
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
	err = l.note(ctx, subject, network, event, evenIfFull)
	if right && evenIfFull && isFull(err) {
		return true, nil // the network only goes without a fresh count of its own
	}
	if err != nil {
		return false, err
	}
	return right, nil
}

// Trust gives a network its own count, as a right password from it would.
func (l *Limiter) Trust(ctx context.Context, subject, network string) error {
	return l.note(ctx, subject, network, "trust", false)
}

func (l *Limiter) note(ctx context.Context, subject, network, event string, evenIfFull bool) error {
	if l.WrongPasswords == 0 {
		return nil
	}
	strangers := "rate:roster:guesses:{" + digest(subject) + "}"
	wait, err := guessesScript.Run(ctx, l.client, []string{strangers, strangers + ":" + digest(network)},
		event, l.WrongPasswords, firstDelay.Milliseconds(), longestDelay.Milliseconds(),
		forgetGuesses.Milliseconds(), forgetNetworks.Milliseconds(), evenIfFull).Int64()
	if err != nil {
		return unavailable(err)
	}
	if wait > 0 {
		return limited(time.Duration(wait) * time.Millisecond)
	}
	return nil
}
