package webhooks

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"strings"
	"time"

	"roster/internal/stored"
)

const (
	pageSize  = 500
	pollEvery = 250 * time.Millisecond
	// A failed event is tried again after a wait that doubles between these two.
	firstWait, longestWait = time.Second, 10 * time.Second
	// saveEvery is the most progress that a crash loses, and so sends again.
	saveEvery = time.Second
	// idleSaveEvery keeps the turn while there is nothing to send.
	idleSaveEvery = 5 * time.Second
	// takeOverAfter outlasts a live sender's longest silence: saveEvery, and then one attempt or one wait.
	takeOverAfter = 15 * time.Second
)

// Sender runs in every instance. They take turns through the ledger, and compare no clocks.
type Sender struct {
	ledger   *Ledger
	receiver *Receiver
	log      *slog.Logger
	name     string

	// saved is the ledger as it was last read or written, at savedAt. now is what to write next.
	saved, now entry
	savedAt    time.Time
}

// NewSender does no I/O.
func NewSender(ledger *Ledger, receiver *Receiver, log *slog.Logger) *Sender {
	return &Sender{ledger: ledger, receiver: receiver, log: log, name: rand.Text()}
}

// Run sends until ctx ends.
func (s *Sender) Run(ctx context.Context) {
	defer s.receiver.client.CloseIdleConnections()
	for ctx.Err() == nil {
		err := s.takeTurn(ctx)
		for err == nil {
			err = s.sendPage(ctx)
		}
		// Write-behind reports an outage of the backup, so this need not.
		if !errors.Is(err, errOtherSender) {
			s.log.Debug("webhooks are waiting", "error", err)
		}
		pause(ctx, 2*pollEvery)
	}
	// The next instance can then start at once.
	if s.saved.Sender == s.name {
		s.now.Sender = ""
		_ = s.save(context.WithoutCancel(ctx))
	}
}

// takeTurn succeeds if nobody sends, or if the sender's heartbeat has stood still.
func (s *Sender) takeTurn(ctx context.Context) error {
	found, err := s.ledger.read(ctx)
	if err != nil || found != s.saved {
		s.savedAt = time.Now()
	}
	if err != nil {
		return err
	}
	if s.saved = found; found.Sender != s.name {
		if found.Sender != "" && time.Since(s.savedAt) < takeOverAfter {
			return errOtherSender
		}
		s.now = found
	}
	s.now.Sender = s.name
	return s.save(ctx)
}

// save writes the progress, and proves that it is still this instance's turn.
func (s *Sender) save(ctx context.Context) error {
	start := time.Now()
	s.now.Heartbeat = s.saved.Heartbeat + 1
	err := s.ledger.replace(ctx, s.saved, s.now)
	if err == nil {
		s.saved, s.savedAt = s.now, start
	}
	return err
}

func (s *Sender) sendPage(ctx context.Context) error {
	page, err := s.ledger.waiting(ctx, s.now.Delivered, pageSize)
	if err != nil {
		return err
	}
	for _, event := range page.Events {
		if err := s.send(ctx, event); err != nil {
			return err
		}
	}
	s.now.Delivered = page.Next
	if len(page.Events) > 0 || time.Since(s.savedAt) > idleSaveEvery {
		err = s.save(ctx)
	}
	if len(page.Events) < pageSize {
		pause(ctx, pollEvery)
	}
	return err
}

// send tries one event until the receiver takes it. No later one goes before it.
func (s *Sender) send(ctx context.Context, event stored.Published) error {
	for wait := firstWait; ; wait = min(2*wait, longestWait) {
		if time.Since(s.savedAt) > saveEvery {
			if err := s.save(ctx); err != nil {
				return err
			}
		}
		err := s.receiver.deliver(ctx, event)
		if err == nil {
			s.noteDelivery(event)
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if s.now.Failure == "" {
			s.log.Warn("a webhook failed, and is tried again until it is taken", "event", event.ID, "error", err)
		}
		s.now.Failure = strings.ToValidUTF8(err.Error(), "")
		if err := s.save(ctx); err != nil {
			return err
		}
		pause(ctx, wait)
	}
}

func (s *Sender) noteDelivery(event stored.Published) {
	if s.now.Failure != "" {
		s.log.Info("webhooks are being taken again")
	}
	if event.Type == gapType {
		s.log.Warn("the webhook's receiver was told that it has missed events, and must read all accounts again")
	}
	s.now.Delivered, s.now.Failure = event.Position, ""
}

func pause(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}
