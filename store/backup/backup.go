// Package backup keeps the copy of the record in MySQL. It writes changes behind
// the requests that made them, brings back what either store has lost, and
// compares the two.
//
// A method whose signature names a type of internal/stored is for Roster's own
// packages, and may change in any release.
package backup

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"gorm.io/gorm"

	"roster/internal/stored"
	"roster/store"
)

const (
	pollEvery    = 100 * time.Millisecond
	maxBackoff   = time.Second
	queryTimeout = 10 * time.Second
	// During an outage, the log repeats itself no more often than this.
	complainEvery = 30 * time.Second
	// With no pass for this long, a write that waits for the backup would fail.
	stalledAfter = 3 * time.Second
)

// Backup joins the record to its copy. Every instance of Roster runs one.
type Backup struct {
	db     *gorm.DB
	record *store.Store
	log    *slog.Logger

	turn       chan struct{} // full while a goroutine is making a pass
	seen       atomic.Pointer[sighting]
	failing    atomic.Bool // the worker's last step failed
	heartbeat  heartbeatWatch
	lapse      time.Duration // tests shorten it
	recoveries atomic.Uint64
}

// New returns the backup of record in db. Call [Backup.Prepare] before anything else.
func New(db *gorm.DB, record *store.Store, log *slog.Logger) *Backup {
	return &Backup{db: db, record: record, log: log, turn: make(chan struct{}, 1), lapse: heartbeatLapse}
}

// Recoveries counts the recoveries that this Backup has finished, and the refills
// that it has opened without one.
func (b *Backup) Recoveries() uint64 { return b.recoveries.Load() }

// Refusal returns stored.BackupStalled if [Backup.Run] is getting nowhere.
func (b *Backup) Refusal() stored.Refusal {
	if seen := b.seen.Load(); b.failing.Load() || seen == nil || time.Since(seen.since) > stalledAfter {
		return stored.BackupStalled
	}
	return ""
}

// Run copies changes, and recovers whenever the stores need it, until ctx ends.
func (b *Backup) Run(ctx context.Context) {
	var helpers sync.WaitGroup
	defer helpers.Wait()
	helpers.Go(func() { b.patrol(ctx) })
	helpers.Go(func() { b.keepSealed(ctx) })

	backoff := pollEvery
	var complained time.Time
	for ctx.Err() == nil {
		more, err := b.work(ctx)
		b.failing.Store(err != nil)
		wait := pollEvery
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			if time.Since(complained) > complainEvery || isNewlyBlocked(err) {
				b.log.Error("the backup is stalled, and keeps retrying", "error", err)
				complained = time.Now()
			}
			wait, backoff = backoff, min(2*backoff, maxBackoff)
		case !complained.IsZero():
			b.log.Info("the backup is moving again")
			backoff, complained = pollEvery, time.Time{}
		}
		if !more {
			pause(ctx, wait)
		}
	}
}

func pause(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}

// work does the next thing that needs doing, and reports whether more is waiting.
func (b *Backup) work(ctx context.Context) (more bool, err error) {
	seen, recovered, err := b.passOrRecover(ctx, duties{rejoin: true, pages: true, heartbeat: true})
	if err != nil {
		// The cause may be a new database, with no tables yet.
		_ = b.Prepare(ctx)
		return false, err
	}
	return recovered || seen.copied >= busyBatch || seen.refilling(), nil
}

// Restore returns once the record is ready and the stores' marks agree. It does
// any recovery or refill that this takes, or waits for the instance that is doing it.
func (b *Backup) Restore(ctx context.Context) error {
	if err := b.Prepare(ctx); err != nil {
		return err
	}
	for {
		seen, recovered, err := b.passOrRecover(ctx, duties{rejoin: true, pages: true})
		if err != nil {
			return err
		}
		if !recovered && !seen.refilling() {
			b.seal(ctx, seen)
			return nil
		}
	}
}

// passOrRecover makes a pass. If the record is not ready, it takes one step towards that.
func (b *Backup) passOrRecover(ctx context.Context, duties duties) (seen sighting, recovered bool, err error) {
	seen, err = b.passInTurn(ctx, duties, func(sighting) bool { return false })
	// Lost claims are put back by a recovery, which stops all reads. So it begins
	// only when the backup is there, and has all that it can take.
	_, blocked := errors.AsType[blockage](err)
	if seen.redis.Damaged && (blocked || err == nil && seen.copied < busyBatch) {
		err = b.refuse(seen.redis, "it has lost claims")
	}
	if errors.Is(err, store.ErrNotReady) {
		return seen, true, b.recover(ctx)
	}
	return seen, false, err
}

// keepSealed has a goroutine of its own, since a wait for replicas must not hold up the passes.
func (b *Backup) keepSealed(ctx context.Context) {
	var tried *sighting
	for ctx.Err() == nil {
		if seen := b.seen.Load(); seen != tried {
			b.seal(ctx, *seen)
			tried = seen
		}
		pause(ctx, pollEvery)
	}
}

// seal lets the replicas confirm writes, if it can. Until then, writes wait for the backup.
func (b *Backup) seal(ctx context.Context, seen sighting) {
	err := b.record.Seal(ctx, seen.redis, seen.Replicas, func() error {
		c, err := b.readControl(ctx)
		if err == nil && (c.Epoch != seen.redis.Epoch || c.Holder != seen.redis.Server) {
			err = errMoved
		}
		return err
	})
	if err != nil {
		b.log.Debug("the epoch is not sealed yet", "error", err)
	}
}
