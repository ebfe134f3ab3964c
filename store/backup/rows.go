package backup

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"roster/internal/stored"
	"roster/models"
)

const pageSize = 1000

// row is an account in the backup. A tombstone keeps only its id, its version
// and, unless a refill wrote it, its canonical name.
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
	// Details is the JSON of all that has no column.
	Details sql.NullString
}

func (row) TableName() string { return "accounts" }

func rowOf(a stored.Account) row {
	r := row{ID: a.ID, UsernameKey: a.UsernameKey, Deleted: a.Deleted, VersionEpoch: a.Version.Epoch, VersionCounter: a.Version.Counter}
	if !a.Deleted {
		r.Username, r.Email, r.EmailKey = a.Username, a.Email, a.EmailKey
		r.EmailVerified, r.Disabled = a.EmailVerified, a.Disabled
		r.PasswordHash, r.Stamp, r.CreatedAt = a.PasswordHash, a.Stamp, new(a.CreatedAt)
		r.Details = nullIfEmpty(a.Details.JSON())
	}
	return r
}

func nullIfEmpty(text string) sql.NullString { return sql.NullString{String: text, Valid: text != ""} }

func (r row) account() (a stored.Account, err error) {
	a = stored.Account{Deleted: r.Deleted, Account: models.Account{
		ID: r.ID, Username: r.Username, UsernameKey: r.UsernameKey,
		Email: r.Email, EmailKey: r.EmailKey, EmailVerified: r.EmailVerified,
		Disabled: r.Disabled, PasswordHash: r.PasswordHash, Stamp: r.Stamp,
		Version: models.Version{Epoch: r.VersionEpoch, Counter: r.VersionCounter},
	}}
	if r.CreatedAt != nil {
		a.CreatedAt = r.CreatedAt.UTC()
	}
	if a.Details, err = stored.ParseDetails(r.Details.String); err != nil {
		return a, fmt.Errorf("the details column of account %s: %w", r.ID, err)
	}
	return a, nil
}

// saveEntries writes changes from the stream: their events, and their accounts.
func saveEntries(tx *gorm.DB, entries []stored.Entry) error {
	// A deletion must not erase the events of its account's revival.
	deleted := map[string]bool{}
	for i, entry := range entries {
		if deleted[entry.ID] && !entry.Deleted {
			if err := saveEntries(tx, entries[:i]); err != nil {
				return err
			}
			return saveEntries(tx, entries[i:])
		}
		if entry.Deleted {
			deleted[entry.ID] = true
		}
	}
	// The events go first, so that a deletion in the same batch erases them.
	if err := saveEvents(tx, entries); err != nil {
		return err
	}
	accounts := make([]stored.Account, len(entries))
	for i, entry := range entries {
		accounts[i] = entry.Account
	}
	return save(tx, accounts)
}

// detailsPerStatement keeps an INSERT under max_allowed_packet, which is 16 MB by default in MariaDB.
const detailsPerStatement = 1 << 20

// save upserts accounts in order. A deleted account's profile goes with it, and
// so does what its events say about the person.
func save(tx *gorm.DB, accounts []stored.Account) error {
	if len(accounts) == 0 {
		return nil
	}
	rows := make([]row, len(accounts))
	var deleted []string
	largestDetails := 1
	for i, account := range accounts {
		rows[i] = rowOf(account)
		largestDetails = max(largestDetails, len(rows[i].Details.String))
		if account.Deleted {
			deleted = append(deleted, account.ID)
		}
	}
	rowsAtOnce := min(pageSize, detailsPerStatement/largestDetails+1)
	if err := tx.Clauses(clause.OnConflict{UpdateAll: true}).CreateInBatches(&rows, rowsAtOnce).Error; err != nil || deleted == nil {
		return err
	}
	if err := eraseEvents(tx, deleted); err != nil {
		return err
	}
	return tx.Exec("DELETE FROM profiles WHERE account_id IN ?", deleted).Error
}

// selection narrows a query of the accounts table.
type selection func(*gorm.DB) *gorm.DB

// finder reads accounts from the backup.
type finder func(context.Context, selection) ([]stored.Account, error)

func (b *Backup) find(ctx context.Context, which selection) ([]stored.Account, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	accounts, err := findIn(b.db.WithContext(ctx), which)
	return accounts, unavailable(err)
}

// findIf returns a finder that first checks the control row, in the same
// transaction. MySQL may be replaced by an older copy between two queries.
func (b *Backup) findIf(expected func(control) bool) finder {
	return func(ctx context.Context, which selection) (accounts []stored.Account, err error) {
		err = b.transact(ctx, func(tx *gorm.DB) error {
			var c control
			if err := tx.Take(&c).Error; err != nil {
				return err
			}
			if !expected(c) {
				return errMoved
			}
			accounts, err = findIn(tx, which)
			return err
		})
		return accounts, err
	}
}

func findIn(db *gorm.DB, which selection) ([]stored.Account, error) {
	var rows []row
	if err := which(db).Find(&rows).Error; err != nil {
		return nil, err
	}
	accounts := make([]stored.Account, len(rows))
	for i, r := range rows {
		var err error
		if accounts[i], err = r.account(); err != nil {
			return nil, err
		}
	}
	return accounts, nil
}

// pages walks the table. after selects, in order, the rows that follow a given one.
func pages(ctx context.Context, find finder, from stored.Account, after func(stored.Account) selection, each func([]stored.Account) error) error {
	for {
		page, err := find(ctx, func(db *gorm.DB) *gorm.DB { return after(from)(db).Limit(pageSize) })
		if err != nil || len(page) == 0 {
			return err
		}
		from = page[len(page)-1]
		if err := each(page); err != nil {
			return err
		}
	}
}

func byID(last stored.Account) selection {
	return func(db *gorm.DB) *gorm.DB { return db.Where("id > ?", last.ID).Order("id") }
}

func liveByID(last stored.Account) selection {
	return func(db *gorm.DB) *gorm.DB { return byID(last)(db).Where("NOT deleted") }
}

// byVersion breaks ties by id, because a refill's tombstones share a version.
func byVersion(last stored.Account) selection {
	return func(db *gorm.DB) *gorm.DB {
		epoch, counter := last.Version.Epoch, last.Version.Counter
		return db.Where("version_epoch > ? OR (version_epoch = ? AND (version_counter > ? OR (version_counter = ? AND id > ?)))",
			epoch, epoch, counter, counter, last.ID).Order("version_epoch, version_counter, id")
	}
}

func withIDs(ids []string) selection {
	return func(db *gorm.DB) *gorm.DB { return db.Where("id IN ?", ids) }
}

// EachDocument passes every live account in the backup to each, in pages, by id.
func (b *Backup) EachDocument(ctx context.Context, each func([]stored.Account) error) error {
	return pages(ctx, b.find, stored.Account{}, liveByID, each)
}

// EachUnverified is EachDocument for the accounts that were made before a time, and that
// may never have confirmed an email. It reads through the whole table.
func (b *Backup) EachUnverified(ctx context.Context, before time.Time, each func([]stored.Account) error) error {
	return pages(ctx, b.find, stored.Account{}, func(last stored.Account) selection {
		return func(db *gorm.DB) *gorm.DB {
			return liveByID(last)(db).Where("NOT email_verified AND details IS NOT NULL AND created_at < ?", before.UTC())
		}
	}, each)
}

// Each passes every live account in the backup to each, in pages, by id.
func (b *Backup) Each(ctx context.Context, each func([]models.Account) error) error {
	return b.EachDocument(ctx, func(page []stored.Account) error {
		accounts := make([]models.Account, len(page))
		for i, account := range page {
			accounts[i] = account.Account
		}
		return each(accounts)
	})
}

func namesOf(accounts []stored.Account) []string {
	names := make([]string, len(accounts))
	for i, account := range accounts {
		names[i] = account.UsernameKey
	}
	return names
}

func unavailable(err error) error {
	if err == nil || models.CodeOf(err) != "" {
		return err
	}
	return models.Unavailable(fmt.Errorf("backup: %w", err))
}
