package backup

import (
	"context"
	"errors"
	"slices"
	"time"

	"roster/internal/stored"
	"roster/models"
)

var errNeverCopied = errors.New("a store lost data between the write and its backup")

// passUntil makes passes until the stores, seen after the call, satisfy done.
func (b *Backup) passUntil(ctx context.Context, duties duties, done func(sighting) bool) (sighting, error) {
	start := time.Now()
	enough := func(seen sighting) bool { return !seen.since.Before(start) && done(seen) }
	for {
		if seen, err := b.passInTurn(ctx, duties, enough); err != nil || enough(seen) {
			return seen, err
		}
	}
}

// reached reports that the backup is past a position, or never will be.
func (s sighting) reached(position stored.Position) bool {
	return !s.applied().Before(position) || s.drained()
}

// Await returns once the backup holds the write of the given version.
func (b *Backup) Await(ctx context.Context, version models.Version) error {
	return b.AwaitChanges(ctx, stored.Position{Version: version})
}

// AwaitChanges returns once the backup holds all of one or more changes.
//
// Only their events are proof. If Redis loses a change first, later ones carry the
// backup past a version that it never saw.
func (b *Backup) AwaitChanges(ctx context.Context, changes ...stored.Position) error {
	_, passErr := b.passUntil(ctx, duties{rejoin: true}, func(seen sighting) bool {
		return !slices.ContainsFunc(changes, func(change stored.Position) bool { return !seen.reached(change) })
	})
	// Even if this pass failed, an earlier one may have copied them.
	held, err := b.hasEvents(ctx, changes...)
	switch {
	case held:
		return nil
	case passErr != nil:
		return models.Unconfirmed(passErr)
	case err != nil:
		return models.Unconfirmed(err)
	}
	return models.Unconfirmed(errNeverCopied)
}

// Settle returns once the backup holds all that Redis holds now.
func (b *Backup) Settle(ctx context.Context) error {
	now, err := b.record.State(ctx, stored.Progress{})
	if err != nil {
		return err
	}
	// A refill follows the claims, so it stands still while some are lost.
	seen, err := b.passUntil(ctx, duties{pages: true}, func(seen sighting) bool {
		return seen.reached(now.Last) && (!seen.refilling() || seen.redis.Damaged)
	})
	if err == nil && seen.refilling() {
		return models.Unavailable(stored.ErrDamaged)
	}
	return err
}

// Drain copies the changes up to a position. Unlike Settle, it does not wait for a refill.
func (b *Backup) Drain(ctx context.Context, through stored.Position) error {
	_, err := b.passUntil(ctx, duties{rejoin: true}, func(seen sighting) bool { return seen.reached(through) })
	return err
}
