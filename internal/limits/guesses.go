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

// Verdict is what came of a guess.
type Verdict struct {
	Right bool
	// Delay is the wait that a wrong password has started, or 0.
	Delay time.Duration
}

// Guess limits the wrong passwords for one subject. It calls check, which
// reports whether the password is right, unless a delay is running.
//
// All strangers share one count. A network from which the right password has
// come has a count of its own, so strangers cannot lock the owner out.
//
// On a full Redis it fails, for right and wrong alike. Strangers choose the
// subjects, so their counts could grow without bound.
func (l *Limiter) Guess(ctx context.Context, subject, network string, check func() (bool, error)) (Verdict, error) {
	return l.guess(ctx, subject, network, false, check)
}

// GuessCode is Guess for the second step, with one count for the account. Only
// somebody who has the password gets this far, so no stranger can lock the owner out.
func (l *Limiter) GuessCode(ctx context.Context, accountID string, check func() (bool, error)) (Verdict, error) {
	return l.guess(ctx, "codes:"+accountID, "", false, check)
}

// Confirm is Guess for a caller who is signed in as the subject. It works on a
// full Redis too, where it adds at most one key for each account.
func (l *Limiter) Confirm(ctx context.Context, subject, network string, check func() (bool, error)) (Verdict, error) {
	return l.guess(ctx, subject, network, true, check)
}

// ConfirmCovers reports whether a caller may go on to Confirm after this error
// of Allow. That is so if Redis is too full to count the attempt, and Confirm
// will still limit the guessing.
func (l *Limiter) ConfirmCovers(err error) bool {
	return l.WrongPasswords > 0 && isFull(err)
}

func (l *Limiter) guess(ctx context.Context, subject, network string, evenIfFull bool, check func() (bool, error)) (Verdict, error) {
	if _, err := l.note(ctx, subject, network, "ask", evenIfFull); err != nil {
		return Verdict{}, err
	}
	right, err := check()
	if err != nil {
		return Verdict{}, err
	}
	// Many guesses may have passed the first check together. Those that finish
	// after a delay has started are refused here, right or wrong.
	event := "wrong"
	if right {
		event = "right"
	}
	// A guess counts even if its caller has hung up.
	delay, err := l.note(context.WithoutCancel(ctx), subject, network, event, evenIfFull)
	if right && evenIfFull && isFull(err) {
		err = nil // the network only goes without a fresh count of its own
	}
	return Verdict{right && err == nil, delay}, err
}

// Trust gives a network its own count, as a right password from it would.
func (l *Limiter) Trust(ctx context.Context, subject, network string) error {
	_, err := l.note(ctx, subject, network, "trust", false)
	return err
}

// note returns the delay that the event starts. It fails if one is running.
func (l *Limiter) note(ctx context.Context, subject, network, event string, evenIfFull bool) (time.Duration, error) {
	if l.WrongPasswords == 0 {
		return 0, nil
	}
	strangers := "rate:roster:guesses:{" + digest(subject) + "}"
	reply, err := guessesScript.Run(ctx, l.client, []string{strangers, strangers + ":" + digest(network)},
		event, l.WrongPasswords, firstDelay.Milliseconds(), longestDelay.Milliseconds(),
		forgetGuesses.Milliseconds(), forgetNetworks.Milliseconds(), evenIfFull).Int64Slice()
	if err != nil {
		return 0, unavailable(err)
	}
	running, started := time.Duration(reply[0])*time.Millisecond, time.Duration(reply[1])*time.Millisecond
	if running > 0 {
		return 0, limited(running)
	}
	return started, nil
}
