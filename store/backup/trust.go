package backup

import (
	"context"
	"fmt"

	"roster/internal/stored"
	"roster/migrations"
	"roster/models"
	"roster/store"
)

// The checks in this file need a control row that was read before Redis's state.
// Read later, the row could be ahead only because time has passed.

// belongsWith refuses stores that this release must not write to.
func (c control) belongsWith(redis stored.State) error {
	const newer = "%s holds data of format %d, and this release of Roster reads only format %d: upgrade Roster"
	switch {
	case redis.Format > models.Format:
		return fmt.Errorf(newer, "Redis", redis.Format, models.Format)
	case c.Format > models.Format:
		return fmt.Errorf(newer, "the SQL database", c.Format, models.Format)
	case c.Installation != "" && redis.Installation != "" && c.Installation != redis.Installation:
		return fmt.Errorf("the stores are of different installations (Redis has %s, MySQL has %s): check --redis and --mysql",
			redis.Installation, c.Installation)
	}
	return nil
}

// isFollowedBy reports whether Redis has all that the backup has, and every change since.
func (c control) isFollowedBy(redis stored.State) bool {
	return redis.Placed && redis.Base == c.applied() && !redis.LostPage
}

// missesTrimmed reports that the backup lacks changes which the stream no longer has.
func (c control) missesTrimmed(redis stored.State) bool { return c.applied().Before(redis.Base) }

// doubt says why a Redis that thinks itself ready is not the record, or returns "".
// A backup that is merely behind is no reason.
func (c control) doubt(redis stored.State) string {
	switch {
	case c.Epoch > redis.Epoch, c.Epoch == redis.Epoch && c.Holder != redis.Server:
		return "the backup has gone on without it, as after a failover"
	case !redis.Placed:
		return "its state is older than its change stream"
	case !c.isFollowedBy(redis) && !c.missesTrimmed(redis):
		return "it lacks a change that the backup has, as after a rollback"
	}
	return ""
}

// refuse stops this instance from using Redis until a recovery has run.
func (b *Backup) refuse(redis stored.State, reason string) error {
	b.record.Refuse(redis)
	b.log.Error("Redis is refused until it has been recovered", "reason", reason, "epoch", redis.Epoch)
	return models.Unavailable(store.ErrNotReady)
}

// compare reads the control row, and refuses Redis if the row is proof against it.
func (b *Backup) compare(ctx context.Context) (control, error) {
	c, err := b.readControl(ctx)
	if err != nil {
		return c, err
	}
	redis, err := b.record.State(ctx, c.progress())
	if err != nil {
		return c, err
	}
	if err := c.belongsWith(redis); err != nil {
		return c, err
	}
	if reason := c.doubt(redis); redis.Ready && reason != "" {
		_ = b.refuse(redis, reason) // the next use of the record meets the refusal
	}
	return c, nil
}

// Prepare migrates the schema. It refuses stores of a newer format, or of
// different installations, and changes nothing in them.
func (b *Backup) Prepare(ctx context.Context) error {
	redis, err := b.record.State(ctx, stored.Progress{})
	if err != nil {
		return err
	}
	// A new database has no control row yet. Any other failure comes back below.
	c, _ := b.readControl(ctx)
	if err := c.belongsWith(redis); err != nil {
		return err
	}
	if err := migrations.Apply(ctx, b.db); err != nil {
		return unavailable(err)
	}
	_, err = b.compare(ctx)
	return err
}

// Status returns what the backup says of itself. It writes to neither store.
func (b *Backup) Status(ctx context.Context) (stored.BackupStatus, error) {
	c, err := b.compare(ctx)
	return stored.BackupStatus{RefillOpen: c.refilling(), BlockedBy: c.BlockedBy, BlockedReason: c.BlockedReason}, err
}
