package backup

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"roster/internal/stored"
	"roster/models"
)

// eventRow is one change. Every change has a row, even one that is not shown.
type eventRow struct {
	VersionEpoch   int64 `gorm:"primaryKey;autoIncrement:false"`
	VersionCounter int64 `gorm:"primaryKey;autoIncrement:false"`
	ID             string
	Type           string
	AccountID      string
	Actor          string
	OccurredAt     time.Time
	// Address and Data hold all that is personal, and are erased with the account.
	Address string
	Data    sql.NullString
}

func (eventRow) TableName() string { return "events" }

func (e eventRow) position() stored.Position {
	return stored.Position{Version: models.Version{Epoch: e.VersionEpoch, Counter: e.VersionCounter}, ID: e.ID}
}

func saveEvents(tx *gorm.DB, entries []stored.Entry) error {
	rows := make([]eventRow, len(entries))
	for i, e := range entries {
		rows[i] = eventRow{
			VersionEpoch: e.Version.Epoch, VersionCounter: e.Version.Counter, ID: e.Event.ID, AccountID: e.ID,
			Type: string(e.Event.Type), Actor: string(e.Event.Actor), Address: e.Event.Address, OccurredAt: e.At,
		}
		data := stored.EventData{Particulars: e.Event.Particulars}
		if !e.Deleted {
			data.Snapshot = &stored.Snapshot{Username: e.Username, Email: e.Email, EmailVerified: e.EmailVerified, Disabled: e.Disabled, Admin: e.Details.Admin}
		}
		if e.Event.Type != stored.Hidden && data != (stored.EventData{}) {
			rows[i].Data = nullIfEmpty(string(stored.Encode(data)))
		}
	}
	// The rows may be there, if only some tables were put back from a dump.
	return tx.Clauses(clause.OnConflict{DoNothing: true}).CreateInBatches(&rows, pageSize).Error
}

// hasEvents reports whether the backup has all of these changes. One without an
// id stands for any change of its version.
func (b *Backup) hasEvents(ctx context.Context, changes ...stored.Position) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	for _, change := range changes {
		if known, err := hasEvent(b.db.WithContext(ctx), change); !known {
			return false, unavailable(err)
		}
	}
	return true, nil
}

func hasEvent(db *gorm.DB, change stored.Position) (bool, error) {
	var ids []string
	err := db.Model(&eventRow{}).Where("version_epoch = ? AND version_counter = ?", change.Version.Epoch, change.Version.Counter).Pluck("id", &ids).Error
	return len(ids) > 0 && (change.ID == "" || change.ID == ids[0]), err
}

// eraseEvents keeps the data of the deletion itself, which is only an operator's reason.
func eraseEvents(tx *gorm.DB, accountIDs []string) error {
	return tx.Exec("UPDATE events SET address = '', data = CASE WHEN type = ? THEN data END WHERE account_id IN ?", stored.Deleted, accountIDs).Error
}

// PruneEvents deletes the events from before a time. It stops at the first newer
// one, so that those which are left have no gap.
func (b *Backup) PruneEvents(ctx context.Context, before time.Time) error {
	for {
		old, err := b.oldestEvents(ctx, before)
		if err != nil || len(old) == 0 {
			return err
		}
		last := old[len(old)-1]
		// Without the control row, this could deadlock with a deletion's erasing.
		_, err = b.withControl(ctx, func(tx *gorm.DB, c *control) error {
			if c.FeedFrom.Before(last.position()) {
				c.FeedFrom = last.position()
			}
			return tx.Where("version_epoch < ? OR (version_epoch = ? AND version_counter <= ?)",
				last.VersionEpoch, last.VersionEpoch, last.VersionCounter).Delete(&eventRow{}).Error
		})
		if err != nil {
			return err
		}
	}
}

// oldestEvents returns up to a page of the first events, as far as they are from before a time.
func (b *Backup) oldestEvents(ctx context.Context, before time.Time) ([]eventRow, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	var page []eventRow
	err := b.db.WithContext(ctx).Select("version_epoch", "version_counter", "id", "occurred_at").
		Order("version_epoch, version_counter").Limit(pageSize).Find(&page).Error
	if newer := slices.IndexFunc(page, func(event eventRow) bool { return !event.OccurredAt.Before(before) }); newer >= 0 {
		page = page[:newer]
	}
	return page, unavailable(err)
}
