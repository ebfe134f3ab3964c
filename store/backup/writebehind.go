package backup

import (
	"context"
	"errors"
	"time"

	"gorm.io/gorm"

	"roster/internal/stored"
)

const (
	batchSize = 2000
	// After a batch of this size, as in an import, the worker goes on without a pause.
	busyBatch = 250
)

var errBehind = errors.New("the backup is older than Redis's change stream: run `roster restore`")

// duties are what a pass does besides copying the change stream.
type duties struct {
	// rejoin takes on a backup that is behind. Without it, that is errBehind.
	rejoin bool
	// pages copies the next page of an open refill.
	pages bool
	// heartbeat renews the heartbeat even if there is nothing to copy.
	heartbeat bool
}

// sighting is both stores as a pass found them, at some moment after since. The
// control row is as the pass left it.
type sighting struct {
	control
	redis  stored.State
	since  time.Time
	copied int
}

// drained reports that the backup has every change in the stream.
func (s sighting) drained() bool { return s.applied() == s.redis.Last }

// passInTurn makes one pass, and ends early on a sighting that is enough.
// Goroutines that wait together therefore share a pass.
func (b *Backup) passInTurn(ctx context.Context, duties duties, enough func(sighting) bool) (sighting, error) {
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
		return sighting{}, unavailable(ctx.Err())
	}
	if seen := b.seen.Load(); seen != nil && enough(*seen) {
		return *seen, nil
	}
	for {
		p := pass{Backup: b, duties: duties, enough: enough}
		if err := p.run(ctx); !errors.Is(err, errMoved) {
			return p.sighting, err
		}
	}
}

// pass is one round of write-behind.
type pass struct {
	*Backup
	sighting
	duties duties
	enough func(sighting) bool

	// found is the control row before the pass.
	found control
	wrote bool
}

// run writes a batch to the backup, and only then removes it from the stream.
func (p *pass) run(ctx context.Context) error {
	p.since = time.Now()
	// One transaction means one server. So a batch that was compared with one
	// MySQL is never written to another, however long this process is paused.
	err := p.transact(ctx, func(tx *gorm.DB) error { return p.copy(tx.Statement.Context, tx) })
	if errors.Is(err, errBehind) {
		// Another instance may have copied and trimmed between the two reads.
		if again, readErr := p.readControl(ctx); readErr == nil && !again.sameMarks(p.found) {
			return errMoved
		}
	}
	if err != nil {
		return err
	}
	p.seen.Store(new(p.sighting))
	p.logRefill()
	if p.redis.Backlog > 0 {
		// The next pass reads on from the backup's position, so it needs no trim.
		if err := p.record.TrimThrough(ctx, p.Epoch, p.applied()); err != nil {
			p.log.Debug("the change stream was not trimmed", "error", err)
		}
	}
	if p.wrote && p.BlockedBy != "" && (p.duties.pages || !p.drained()) {
		return unavailable(blockage{p.BlockedBy, p.BlockedReason, p.BlockedBy != p.found.BlockedBy})
	}
	return nil
}

func (p *pass) copy(ctx context.Context, tx *gorm.DB) error {
	if err := tx.Take(&p.found).Error; err != nil {
		return err
	}
	silence := p.heartbeat.observe(p.found)
	progress := p.found.progress()
	if p.duties.pages && p.found.RefillPhase == copying {
		progress.RefillCursor = p.found.RefillCursor
	}
	backlog, err := p.record.Backlog(ctx, progress, batchSize)
	if err != nil {
		return err
	}
	p.control, p.redis = p.found, backlog.State
	if err := p.belongsWith(p.redis); err != nil {
		return err
	}
	if reason := p.doubt(p.redis); reason != "" {
		return p.refuse(p.redis, reason)
	}

	behind := p.Epoch < p.redis.Epoch || p.missesTrimmed(p.redis)
	waiting := len(backlog.Entries) > 0 || backlog.NextCursor != "" || p.RefillPhase == closing
	beatIsDue := p.duties.heartbeat && p.redis.Writable() && silence >= beatEvery
	switch {
	case behind && !p.duties.rejoin:
		return errBehind
	case !behind && (p.enough(p.sighting) || !waiting && !beatIsDue):
		return nil
	}
	p.wrote = true
	p.control, err = changeControl(tx, ifUnmoved(p.found, func(tx *gorm.DB, c *control) error {
		if behind {
			c.rejoin(p.redis)
			backlog.Page, backlog.NextCursor = nil, "" // it may belong to a refill that has just begun again
		}
		if p.redis.Writable() {
			c.Heartbeat++
		}
		c.Replicas = max(c.Replicas, p.redis.MostReplicas, p.redis.Online)
		p.copied = len(backlog.Entries)
		return c.saveBacklog(ctx, tx, backlog, p.record.AsIs())
	}))
	return err
}

// rejoin makes a new or outdated MySQL the backup of a Redis that is ready. That
// needs no recovery, so Redis goes on serving.
func (c *control) rejoin(redis stored.State) {
	// A refill's cursor means nothing to another server.
	if c.missesTrimmed(redis) || c.refilling() && c.Holder != redis.Server {
		c.openRefill(redis.Base)
	}
	c.upgrade()
	c.Installation, c.Epoch, c.Holder = redis.Installation, redis.Epoch, redis.Server
}

// saveBacklog writes as much as MySQL accepts, and notes a row that it rejects.
func (c *control) saveBacklog(ctx context.Context, tx *gorm.DB, backlog stored.Backlog, redis stored.Reader) error {
	if backlog.NextCursor != "" || c.RefillPhase != copying {
		c.BlockedBy, c.BlockedReason = "", "" // that row is tried again now
	}
	if err := c.savePage(tx, backlog); err != nil {
		return err
	}
	saved, err := saveUntilRejected(tx, backlog.Entries, saveEntries)
	if saved > 0 {
		c.advance(backlog.Entries[saved-1].Position())
	}
	if isRejection(err) {
		err = c.saveOneByOne(ctx, tx, backlog.Entries[saved:], redis)
	}
	c.closeRefillIfDone()
	return err
}
