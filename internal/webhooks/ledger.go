package webhooks

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gorm.io/gorm"

	"roster/internal/stored"
)

// Feed is where the events come from.
type Feed func(context.Context, stored.FeedQuery) (stored.FeedPage, error)

// Ledger is the one row that says how far the webhooks have got. It is beside the
// events, so that whatever takes those back in time takes it back too.
type Ledger struct {
	DB   *gorm.DB
	Feed Feed
}

type entry struct {
	// Delivered is the position up to which the receiver has every event.
	Delivered stored.Position
	// Sender is the instance whose turn it is, or "". Its Heartbeat counts up while it
	// lives, and is 0 if no instance has ever sent webhooks.
	Sender    string
	Heartbeat int64
	// Failure is why the last attempt failed, or "".
	Failure string
}

const queryTimeout = 3 * time.Second

func (l *Ledger) read(ctx context.Context) (e entry, err error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	err = l.DB.WithContext(ctx).Table("webhook").Take(&e).Error
	return e, err
}

var errOtherSender = errors.New("another instance is sending the webhooks")

// replace fails with errOtherSender unless the row still has the sender and the heartbeat of old.
func (l *Ledger) replace(ctx context.Context, old, next entry) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	result := l.DB.WithContext(ctx).Exec("UPDATE webhook SET delivered = ?, sender = ?, heartbeat = ?, failure = ? WHERE sender = ? AND heartbeat = ?",
		next.Delivered, next.Sender, next.Heartbeat, fmt.Sprintf("%.200s", next.Failure), old.Sender, old.Heartbeat)
	if result.Error == nil && result.RowsAffected == 0 {
		return errOtherSender
	}
	return result.Error
}

// gapType is the event that a receiver gets in place of those that are gone.
const gapType stored.EventType = "feed.gap"

// waiting returns the events after a position. If some are gone, it returns one event that says so.
func (l *Ledger) waiting(ctx context.Context, after stored.Position, limit int) (stored.FeedPage, error) {
	page, err := l.Feed(ctx, stored.FeedQuery{After: &after, Limit: limit})
	if !errors.Is(err, stored.ErrCursorExpired) {
		return page, err
	}
	gap := stored.Published{
		ID: "gap_" + stored.Digest(after.String()+page.From.String()), Type: gapType, Timestamp: time.Now().UTC().Truncate(time.Millisecond),
		Data: stored.PublishedData{Actor: stored.ByRoster}, Position: page.From,
	}
	return stored.FeedPage{Events: []stored.Published{gap}, Next: page.From}, nil
}

// Lag is how far the receiver is behind. It is zero if webhooks have never been sent.
type Lag struct {
	InUse bool
	// Age is that of the oldest event which the receiver lacks.
	Age     time.Duration
	Failure string
}

// Lag may be a second old.
func (l *Ledger) Lag(ctx context.Context) (Lag, error) {
	e, err := l.read(ctx)
	if err != nil || e.Heartbeat == 0 {
		return Lag{}, err
	}
	lag := Lag{InUse: true, Failure: e.Failure}
	page, err := l.waiting(ctx, e.Delivered, 1)
	if len(page.Events) > 0 {
		lag.Age = max(0, time.Since(page.Events[0].Timestamp)).Round(time.Second)
	}
	return lag, err
}
