package backup

import (
	"context"
	"fmt"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"roster/models"
	"roster/store"
)

const pageSize = 1000

// row is an account in the backup. A tombstone keeps only its id, canonical
// name and version.
type row struct {
	ID             string
	Username       string
	UsernameKey    string
	Email          string
	EmailKey       string
	EmailVerified  bool
	Disabled       bool
	PasswordHash   string
	Stamp          string
	CreatedAt      *time.Time `gorm:"autoCreateTime:false"`
	Deleted        bool
	VersionEpoch   int64
	VersionCounter int64
}

func (row) TableName() string { return "accounts" }

func rowOf(c store.Change) row {
	r := row{ID: c.ID, UsernameKey: c.UsernameKey, Deleted: c.Deleted, VersionEpoch: c.Version.Epoch, VersionCounter: c.Version.Counter}
	if !c.Deleted {
		r.Username, r.Email, r.EmailKey = c.Username, c.Email, c.EmailKey
		r.EmailVerified, r.Disabled = c.EmailVerified, c.Disabled
		r.PasswordHash, r.Stamp, r.CreatedAt = c.PasswordHash, c.Stamp, new(c.CreatedAt)
	}
	return r
}

func (r row) change() store.Change {
	c := store.Change{Deleted: r.Deleted, Account: models.Account{
		ID: r.ID, Username: r.Username, UsernameKey: r.UsernameKey,
		Email: r.Email, EmailKey: r.EmailKey, EmailVerified: r.EmailVerified,
		Disabled: r.Disabled, PasswordHash: r.PasswordHash, Stamp: r.Stamp,
		Version: models.Version{Epoch: r.VersionEpoch, Counter: r.VersionCounter},
	}}
	if r.CreatedAt != nil {
		c.CreatedAt = r.CreatedAt.UTC()
	}
	return c
}

// save upserts changes in order. A deleted account's profile goes with it.
func save(tx *gorm.DB, changes []store.Change) error {
	if len(changes) == 0 {
		return nil
	}
	rows := make([]row, len(changes))
	var deleted []string
	for i, change := range changes {
		rows[i] = rowOf(change)
		if change.Deleted {
			deleted = append(deleted, change.ID)
		}
	}
	if err := tx.Clauses(clause.OnConflict{UpdateAll: true}).Create(&rows).Error; err != nil || deleted == nil {
		return err
	}
	return tx.Exec("DELETE FROM profiles WHERE account_id IN ?", deleted).Error
}

// selection narrows a query of the accounts table.
type selection func(*gorm.DB) *gorm.DB

func (b *Backup) find(ctx context.Context, which selection) ([]store.Change, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	var rows []row
	if err := which(b.db.WithContext(ctx)).Find(&rows).Error; err != nil {
		return nil, unavailable(err)
	}
	changes := make([]store.Change, len(rows))
	for i, r := range rows {
		changes[i] = r.change()
	}
	return changes, nil
}

// pages walks the table. after selects, in order, the rows that follow a given one.
func (b *Backup) pages(ctx context.Context, from store.Change, after func(store.Change) selection, each func([]store.Change) error) error {
	for {
		page, err := b.find(ctx, func(db *gorm.DB) *gorm.DB { return after(from)(db).Limit(pageSize) })
		if err != nil || len(page) == 0 {
			return err
		}
		from = page[len(page)-1]
		if err := each(page); err != nil {
			return err
		}
	}
}

func byID(last store.Change) selection {
	return func(db *gorm.DB) *gorm.DB { return db.Where("id > ?", last.ID).Order("id") }
}

func liveByID(last store.Change) selection {
	return func(db *gorm.DB) *gorm.DB { return byID(last)(db).Where("NOT deleted") }
}

// byVersion needs no tie-break. Only a refill's tombstones share a version, and
// no catch-up starts from before a refill.
func byVersion(last store.Change) selection {
	return func(db *gorm.DB) *gorm.DB {
		epoch, counter := last.Version.Epoch, last.Version.Counter
		return db.Where("version_epoch > ? OR (version_epoch = ? AND version_counter > ?)", epoch, epoch, counter).
			Order("version_epoch, version_counter")
	}
}

// Each passes every live account in the backup to each, in pages, by id.
func (b *Backup) Each(ctx context.Context, each func([]models.Account) error) error {
	return b.pages(ctx, store.Change{}, liveByID, func(page []store.Change) error {
		accounts := make([]models.Account, len(page))
		for i, change := range page {
			accounts[i] = change.Account
		}
		return each(accounts)
	})
}

func namesOf(changes []store.Change) []string {
	names := make([]string, len(changes))
	for i, change := range changes {
		names[i] = change.UsernameKey
	}
	return names
}

func unavailable(err error) error {
	if err == nil || models.CodeOf(err) != "" {
		return err
	}
	return models.Unavailable(fmt.Errorf("backup: %w", err))
}
