package profiles

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-sql-driver/mysql"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"roster/models"
)

type row struct {
	AccountID      string `gorm:"primaryKey"`
	models.Profile `gorm:"embedded"`
}

func (row) TableName() string { return "profiles" }

func accountIDs(rows []row) []string {
	ids := make([]string, len(rows))
	for i, r := range rows {
		ids[i] = r.AccountID
	}
	return ids
}

// table is the SQL of profiles, for MySQL and for SQLite.
type table struct {
	db *gorm.DB
}

func newTable(db *gorm.DB) table {
	return table{db.Session(&gorm.Session{SkipDefaultTransaction: true})}
}

func (t table) find(ctx context.Context, accountID string) (models.Profile, bool, error) {
	rows, err := t.findAll(ctx, []string{accountID})
	if err != nil || len(rows) == 0 {
		return models.Profile{}, false, err
	}
	return rows[0].Profile, true, nil
}

func (t table) findAll(ctx context.Context, ids []string) (rows []row, err error) {
	err = t.db.WithContext(ctx).Where("account_id IN ?", ids).Find(&rows).Error
	return rows, err
}

func (t table) remove(ctx context.Context, accountID string) error {
	return t.db.WithContext(ctx).Where("account_id = ?", accountID).Delete(&row{}).Error
}

// A locking read waits for the transactions that have written what it reads.
// MariaDB has no FOR SHARE, and SQLite's driver leaves the clause out.
var locking = clause.Locking{Strength: clause.LockingStrengthUpdate}

// eachID lists the accounts that have a profile, including those whose row was
// inserted but not yet committed when it began.
func (t table) eachID(ctx context.Context, each func(page []string) error) error {
	const pageSize = 2000
	if t.db.Name() != "mysql" {
		// SQLite has one writer at a time, so an empty write does the waiting.
		if err := t.remove(ctx, ""); err != nil {
			return err
		}
	}
	for after := ""; ; {
		page, err := t.idsAfter(ctx, after, pageSize)
		if err != nil {
			return err
		}
		if err := each(page); err != nil || len(page) < pageSize {
			return err
		}
		after = page[pageSize-1]
	}
}

func (t table) idsAfter(ctx context.Context, after string, limit int) (ids []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	err = t.db.WithContext(ctx).Model(&row{}).Clauses(locking).
		Where("account_id > ?", after).Order("account_id").Limit(limit).Pluck("account_id", &ids).Error
	return ids, err
}

type onConflict = clause.OnConflict

var (
	overwrite    = onConflict{UpdateAll: true}
	keepExisting = onConflict{DoNothing: true}
)

func overwriteOnly(fields []Field) onConflict {
	columns := make([]string, len(fields))
	for i, field := range fields {
		columns[i] = string(field)
	}
	return onConflict{Columns: []clause.Column{{Name: "account_id"}}, DoUpdates: clause.AssignmentColumns(columns)}
}

// errCommit marks the one failure after which the rows may have been stored.
var errCommit = errors.New("commit")

// put stores rows in one transaction, but none for the deleted accounts, whose
// ids it returns. It calls inserted before it commits, perhaps more than once.
func (t table) put(ctx context.Context, rows []row, existing onConflict, inserted func() error) (deleted []string, err error) {
	const tries = 5
	for range tries {
		if deleted, err = t.tryPut(ctx, rows, existing, inserted); !isDeadlock(err) {
			break
		}
	}
	return deleted, err
}

// The backup writes an account's tombstone and then deletes its profile. This
// writes the profile and then looks for the tombstone. Each second step waits for
// the other's first, so one of them removes the row, at any isolation level and
// even if the account has no row yet. If both wait, MySQL breaks the deadlock.
func (t table) tryPut(ctx context.Context, rows []row, existing onConflict, inserted func() error) (deleted []string, err error) {
	tx := t.db.WithContext(ctx).Begin()
	if tx.Error != nil {
		return nil, tx.Error
	}
	defer tx.Rollback()
	if err := tx.Clauses(existing).Create(rows).Error; err != nil {
		return nil, err
	}
	// This comes before the accounts are locked, so a slow cache never stalls a sign-up's backup.
	if err := inserted(); err != nil {
		return nil, err
	}
	if err := tx.Table("accounts").Clauses(locking).Where("id IN ? AND deleted", accountIDs(rows)).Pluck("id", &deleted).Error; err != nil {
		return nil, err
	}
	if len(deleted) > 0 {
		if err := tx.Where("account_id IN ?", deleted).Delete(&row{}).Error; err != nil {
			return nil, err
		}
	}
	if err := tx.Commit().Error; err != nil {
		return nil, fmt.Errorf("%w: %w", errCommit, err)
	}
	return deleted, nil
}

func isDeadlock(err error) bool {
	const lockDeadlock = 1213
	failure, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && failure.Number == lockDeadlock
}
