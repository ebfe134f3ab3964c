package backup

import (
	"context"
	"errors"

	"github.com/go-sql-driver/mysql"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"roster/internal/stored"
	"roster/models"
)

// control is the backup's one row of marks. Whoever writes to the backup locks
// it first, so writers take turns.
type control struct {
	ID           int
	Format       int64
	Installation string
	// Epoch numbers the recovery in force.
	Epoch int64
	// Holder is the run_id of the Redis server whose epoch it is. Heartbeat counts
	// up for as long as that server takes writes.
	Holder    string
	Heartbeat int64
	// Replicas is the most that have been seen at once. Redis may forget it.
	Replicas int64

	// The position of the newest change in the backup.
	AppliedEpoch, AppliedCounter int64
	AppliedID                    string

	RefillPhase  refillPhase
	RefillCursor string
	// RefillFrom is where the latest refill began. Earlier events may be of a
	// history that Redis has left.
	RefillFrom stored.Position
	// RefillUntil is Redis's last change at the time of the refill's latest page.
	RefillUntil stored.Position

	// FeedFrom is the change after which no event is missing.
	FeedFrom stored.Position

	// BlockedBy is the canonical name of an account whose row MySQL rejects.
	BlockedBy, BlockedReason string
}

func (control) TableName() string { return "control" }

func (c control) applied() stored.Position {
	return stored.Position{Version: models.Version{Epoch: c.AppliedEpoch, Counter: c.AppliedCounter}, ID: c.AppliedID}
}

func (c *control) advance(to stored.Position) {
	c.AppliedEpoch, c.AppliedCounter, c.AppliedID = to.Version.Epoch, to.Version.Counter, to.ID
}

// upgrade sets this release's format. Format 1 kept no events.
func (c *control) upgrade() {
	if c.Format < models.Format {
		c.Format, c.FeedFrom = models.Format, c.applied()
	}
}

func (c control) progress() stored.Progress {
	return stored.Progress{Applied: c.applied(), RefillUntil: c.RefillUntil}
}

// sameMarks reports whether nothing has moved but the heartbeat, and the feed's start.
func (c control) sameMarks(other control) bool {
	c.Heartbeat, c.FeedFrom = other.Heartbeat, other.FeedFrom
	return c == other
}

var errMoved = errors.New("the backup's marks have changed meanwhile")

func (b *Backup) readControl(ctx context.Context) (control, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	var c control
	err := b.db.WithContext(ctx).Take(&c).Error
	if err != nil {
		b.heartbeat.forget()
	}
	return c, unavailable(err)
}

func (b *Backup) transact(ctx context.Context, work func(tx *gorm.DB) error) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	return unavailable(b.db.WithContext(ctx).Transaction(work))
}

// controlChange writes to the backup, and changes the control row to match.
type controlChange func(tx *gorm.DB, c *control) error

// withControl runs change in a transaction that holds the control row, and
// returns the row as committed.
func (b *Backup) withControl(ctx context.Context, change controlChange) (c control, err error) {
	err = b.transact(ctx, func(tx *gorm.DB) error {
		c, err = changeControl(tx, change)
		return err
	})
	return c, err
}

// recordChanged is MariaDB's error for locking a row that is newer than the transaction's snapshot.
const recordChanged = 1020

func changeControl(tx *gorm.DB, change controlChange) (control, error) {
	var c control
	err := tx.Clauses(clause.Locking{Strength: clause.LockingStrengthUpdate}).Take(&c).Error
	if errors.Is(err, &mysql.MySQLError{Number: recordChanged}) {
		err = errMoved
	}
	if err != nil {
		return c, err
	}
	before := c
	if err := change(tx, &c); err != nil || c == before {
		return c, err
	}
	return c, tx.Save(&c).Error
}

// ifUnmoved makes a change fail with errMoved unless the marks are as they were read.
func ifUnmoved(read control, change controlChange) controlChange {
	return func(tx *gorm.DB, c *control) error {
		if !c.sameMarks(read) {
			return errMoved
		}
		return change(tx, c)
	}
}
