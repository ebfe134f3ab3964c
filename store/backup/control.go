package backup

import (
	"context"
	"errors"
	"fmt"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"roster/migrations"
	"roster/models"
	"roster/store"
)

// control is the backup's one row of marks. Whoever writes to the backup locks
// it first, so writers take turns.
type control struct {
	ID           int
	Format       int64
	Installation string
	// Epoch numbers the recovery in force.
	Epoch int64
	// The newest version in the backup.
	AppliedEpoch, AppliedCounter int64
	// Written is the epoch that was in force when that version last moved.
	Written int64
	// RefillCursor counts the transactions of the refill in progress.
	RefillCursor int64
}

func (control) TableName() string { return "control" }

func (c control) applied() models.Version {
	return models.Version{Epoch: c.AppliedEpoch, Counter: c.AppliedCounter}
}

func (c *control) advance(to models.Version) {
	c.AppliedEpoch, c.AppliedCounter, c.Written = to.Epoch, to.Counter, c.Epoch
}

// missesTrimmed reports that the backup lacks changes which the stream no longer has.
func (c control) missesTrimmed(marks store.Marks) bool {
	return c.applied().Compare(marks.Trimmed) < 0
}

// belongsWith refuses stores that this release must not write to.
func (c control) belongsWith(marks store.Marks) error {
	const newer = "%s holds data of format %d, and this release of Roster reads only format %d: upgrade Roster"
	switch {
	case marks.Format > models.Format:
		return fmt.Errorf(newer, "Redis", marks.Format, models.Format)
	case c.Format > models.Format:
		return fmt.Errorf(newer, "the SQL database", c.Format, models.Format)
	case c.Installation != "" && marks.Installation != "" && c.Installation != marks.Installation:
		return fmt.Errorf("the stores are of different installations (Redis has %s, MySQL has %s): check --redis and --mysql",
			marks.Installation, c.Installation)
	}
	return nil
}

func (b *Backup) readControl(ctx context.Context) (control, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	var c control
	err := b.db.WithContext(ctx).Take(&c).Error
	return c, unavailable(err)
}

// withControl runs change in a transaction that holds the control row, and
// returns the row as committed.
func (b *Backup) withControl(ctx context.Context, change func(tx *gorm.DB, c *control) error) (control, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	var c control
	err := b.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		if err := tx.Clauses(clause.Locking{Strength: clause.LockingStrengthUpdate}).Take(&c).Error; err != nil {
			return err
		}
		before := c
		if err := change(tx, &c); err != nil || c == before {
			return err
		}
		return tx.Save(&c).Error
	})
	return c, unavailable(err)
}

// Prepare migrates the schema. It refuses stores of a newer format, or of
// different installations, and changes nothing in them.
func (b *Backup) Prepare(ctx context.Context) error {
	marks, err := b.record.Marks(ctx)
	if err != nil {
		return err
	}
	// A new database has no control row yet. Any other failure comes back below.
	c, _ := b.readControl(ctx)
	if err := c.belongsWith(marks); err != nil {
		return err
	}
	if err := migrations.Apply(ctx, b.db); err != nil {
		return unavailable(err)
	}
	c, err = b.readControl(ctx)
	return errors.Join(err, c.belongsWith(marks))
}
