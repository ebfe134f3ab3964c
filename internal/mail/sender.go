package mail

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"roster/internal/stored"
)

const (
	maxConnections = 4
	// lease is how long the mail of a sender that has died waits for another.
	lease = 15 * time.Second
	// pollEvery finds the mail that another instance queued, or whose wait is over.
	pollEvery = 500 * time.Millisecond
	// A mail that fails waits for a quarter of its age, within these bounds.
	shortestWait, longestWait = time.Second, 5 * time.Minute
	// During an outage, the log repeats itself no more often than this.
	complainEvery = 30 * time.Second
)

// Sender sends the mail in the outbox. Every serving instance runs one.
type Sender struct {
	outbox  stored.Outbox
	courier *courier
	log     *slog.Logger
	lease   time.Duration
	woken   chan struct{}

	sent, failed atomic.Uint64
	// complained is when a delay was last logged, in Unix nanoseconds.
	complained atomic.Int64
}

// NewSender checks the config. It does not contact the server.
func NewSender(config Config, outbox stored.Outbox, log *slog.Logger) (*Sender, error) {
	courier, err := newCourier(config)
	if err != nil {
		return nil, err
	}
	return &Sender{outbox: outbox, courier: courier, log: log, lease: lease, woken: make(chan struct{}, 1)}, nil
}

// Wake makes the sender look at the outbox now.
func (s *Sender) Wake() {
	select {
	case s.woken <- struct{}{}:
	default:
	}
}

// Run sends mail until finish is closed and no more is due. Ending ctx stops it
// at once. What is left stays in the outbox.
func (s *Sender) Run(ctx context.Context, finish <-chan struct{}) {
	var attempts sync.WaitGroup
	defer attempts.Wait()
	var busy atomic.Int64
	var hastened time.Time
	finishing := false
	for ctx.Err() == nil {
		hastened = s.hasten(ctx, hastened)

		if open := busy.Load(); open < maxConnections {
			// The backup's worker logs an outage of Redis, so this need not.
			if mail, _ := s.outbox.Take(ctx, s.lease); mail != nil {
				busy.Add(1)
				attempts.Go(func() {
					defer s.Wake()
					defer busy.Add(-1)
					s.attempt(ctx, *mail)
				})
				continue
			}
			if finishing && open == 0 {
				return
			}
		}
		select {
		case <-finish:
			finish, finishing = nil, true
		case <-s.woken:
		case <-time.After(pollEvery):
		case <-ctx.Done():
		}
	}
}

// hasten ends the waits that are too long. It takes and returns the time at which
// it last did so.
func (s *Sender) hasten(ctx context.Context, last time.Time) time.Time {
	// A mail is due later than this only if Redis's clock went back.
	tooLong := longestWait
	switch {
	case last.IsZero():
		// A restart may have fixed the settings, so no mail should sit out a long wait.
		tooLong = s.lease
	case time.Since(last) < s.lease:
		return last
	}
	if s.outbox.Hasten(ctx, tooLong) != nil {
		return last
	}
	return time.Now()
}

// attempt tries a mail once, and then removes or postpones it. If Redis fails at
// that point, the lease runs out and the mail is sent again.
func (s *Sender) attempt(ctx context.Context, mail stored.Mail) {
	stopRenewing := s.renewLease(ctx, mail)
	token, destination, err := s.send(ctx, mail)
	stopRenewing()

	log := s.log.With("kind", mail.Kind, "username", mail.Username)
	age, stopping := time.Since(time.Unix(mail.Queued, 0)), ctx.Err() != nil
	ctx = context.WithoutCancel(ctx)
	switch {
	case err == nil:
		log.Info("mail delivered", "where", destination)
		defer s.sent.Add(1)
	case errors.Is(err, errLinkCancelled) && age < stored.MailLife:
		log.Info("mail dropped, as a later change cancelled its link")
	case errors.Is(err, errPermanent) || age >= stored.MailLife:
		log.Error("mail not sent", "waited", age.Round(time.Second), "error", redact(err, token))
		defer s.failed.Add(1)
	default:
		wait := min(max(age/4, shortestWait), longestWait)
		if stopping {
			wait = 0
		} else if s.mayComplain() {
			log.Warn("mail delayed, and will be retried", "error", redact(err, token))
		}
		if errors.Is(err, errUnconfirmed) {
			token = "" // it may have arrived, so its link must work
		}
		_ = s.outbox.Postpone(ctx, mail, wait, token)
		return
	}
	_ = s.outbox.Remove(ctx, mail)
}

var errLinkCancelled = errors.New("the mail's link is no longer valid")

// send makes the link's token only now, so that no store ever holds it.
func (s *Sender) send(ctx context.Context, mail stored.Mail) (token, destination string, err error) {
	if link, hasToken := links[Kind(mail.Kind)]; hasToken {
		switch {
		case mail.HasLink:
			token, err = s.outbox.NewToken(ctx, mail, link.life)
		case mail.Owner != "":
			token, err = s.outbox.NewUndoToken(ctx, mail, link.life)
		}
		if err != nil {
			return "", "", fmt.Errorf("make the link: %w", err)
		}
		if token == "" {
			return "", "", errLinkCancelled
		}
	}
	destination, err = s.courier.deliver(ctx, mail, token)
	return token, destination, err
}

// renewLease keeps other senders off the mail until stop returns.
func (s *Sender) renewLease(ctx context.Context, mail stored.Mail) (stop func()) {
	done := make(chan struct{})
	var renewer sync.WaitGroup
	renewer.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(s.lease / 4):
				_ = s.outbox.Renew(ctx, mail, s.lease) // there are two more tries before it ends
			}
		}
	})
	return func() {
		close(done)
		renewer.Wait()
	}
}

func (s *Sender) mayComplain() bool {
	last, now := s.complained.Load(), time.Now().UnixNano()
	return now-last > int64(complainEvery) && s.complained.CompareAndSwap(last, now)
}

// redact takes the token out of a server's reply: a spam filter may quote the link that it refuses.
func redact(err error, token string) string {
	if token == "" {
		return err.Error()
	}
	return strings.ReplaceAll(err.Error(), token, "[redacted]")
}

// Stats counts the mail that was delivered, and the mail that was given up.
type Stats struct{ Sent, Failed uint64 }

// Stats returns the counters.
func (s *Sender) Stats() Stats {
	return Stats{Sent: s.sent.Load(), Failed: s.failed.Load()}
}
