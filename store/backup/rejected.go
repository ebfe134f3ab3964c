package backup

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/go-sql-driver/mysql"
	"gorm.io/gorm"

	"roster/internal/stored"
)

// blockage is the error of a pass that stopped at a row which MySQL rejects.
type blockage struct {
	name, reason string
	isNew        bool
}

func (b blockage) Error() string {
	return fmt.Sprintf("MySQL rejects the row of the account %q (%s): change or delete that account, or mend the table", b.name, b.reason)
}

func isNewlyBlocked(err error) bool {
	blocked, _ := errors.AsType[blockage](err)
	return blocked.isNew
}

var (
	// The classes of SQLSTATE for bad data, a broken constraint, and a trigger's refusal.
	rejectionClasses = []string{"22", "23", "45"}
	// MySQL's numbers for the same that have a general SQLSTATE: data cut short, a
	// wrong value, a trigger's signal, and a CHECK.
	rejectionNumbers = []uint16{1265, 1366, 1644, 3819}
)

// isRejection tells MySQL's refusal of one row from a failure that any row would meet.
func isRejection(err error) bool {
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && (slices.Contains(rejectionClasses, string(refusal.SQLState[:2])) || slices.Contains(rejectionNumbers, refusal.Number))
}

// saveUntilRejected saves items in order. On a failure, items[saved] is the first
// that was not saved. It finds a rejected one by halving.
func saveUntilRejected[Item any](tx *gorm.DB, items []Item, save func(*gorm.DB, []Item) error) (saved int, err error) {
	if len(items) == 0 {
		return 0, nil
	}
	// A transaction within a transaction is a savepoint.
	if err = tx.Transaction(func(tx *gorm.DB) error { return save(tx, items) }); err == nil {
		return len(items), nil
	}
	if !isRejection(err) || len(items) == 1 {
		return 0, err
	}
	half := len(items) / 2
	if saved, err = saveUntilRejected(tx, items[:half], save); err != nil {
		return saved, err
	}
	saved, err = saveUntilRejected(tx, items[half:], save)
	return half + saved, err
}

// mostOneByOne lets a pass commit within its timeout, however many rows are
// rejected. Each takes several trips to MySQL, which may be far away or busy.
const mostOneByOne = 10

// saveOneByOne is for changes that start with a rejected one, since more may follow.
func (c *control) saveOneByOne(ctx context.Context, tx *gorm.DB, entries []stored.Entry, redis stored.Reader) error {
	for _, entry := range entries[:min(len(entries), mostOneByOne)] {
		_, err := saveUntilRejected(tx, []stored.Entry{entry}, saveEntries)
		if isRejection(err) {
			err = saveSuccessor(ctx, tx, entry, redis, err)
		}
		if err != nil {
			return c.noteRejection(entry.Account, err)
		}
		c.advance(entry.Position())
	}
	return nil
}

// saveSuccessor gets past a rejected change if its account has since been changed
// or deleted, by saving the account as it is now. If not, it returns rejection.
func saveSuccessor(ctx context.Context, tx *gorm.DB, entry stored.Entry, redis stored.Reader, rejection error) error {
	current, err := redis.Holders(ctx, stored.IDClaim.Of(entry.ID))
	if err != nil {
		return err
	}
	owners, err := redis.Owners(ctx, stored.IDClaim.Of(entry.ID))
	if err != nil {
		return err
	}
	var successor []stored.Account
	switch {
	case owners[0] == stored.DeletedOwner:
		successor = append(successor, stored.NamelessTombstone(entry.ID, entry.Version))
	case current[0] != nil && current[0].Version != entry.Version:
		// The change that freed its new email or name may not be copied yet. Its row must then wait for its own turn.
		var rivals int64
		err := tx.Model(&row{}).Where("(email_key = ? OR username_key = ?) AND NOT deleted AND id <> ?",
			current[0].EmailKey, current[0].UsernameKey, entry.ID).Count(&rivals).Error
		if err != nil {
			return err
		}
		if rivals == 0 {
			successor = append(successor, *current[0])
		}
	default:
		return rejection
	}
	// The event repeats a part of the account, so it may be rejected too. It is then
	// saved with no data, which leaves no gap in the feed.
	bare := stored.Entry{Account: entry.Tombstone(), Event: stored.Event{ID: entry.Event.ID, Type: entry.Event.Type, Actor: entry.Event.Actor}, At: entry.At}
	for _, entry := range []stored.Entry{entry, bare} {
		err = tx.Transaction(func(tx *gorm.DB) error {
			if err := saveEvents(tx, []stored.Entry{entry}); err != nil {
				return err
			}
			return save(tx, successor)
		})
		if !isRejection(err) {
			break
		}
	}
	return err
}

// quotedValue is how MySQL's messages show the value, which could be a password hash.
// Most go on to name the column, and some end with the value.
var quotedValue = regexp.MustCompile(`(?s)(value:?|entry) '(?:.*'( for)|.*)`)

// noteRejection records the account if err is a rejection, and returns any other error.
func (c *control) noteRejection(account stored.Account, err error) error {
	if !isRejection(err) {
		return err
	}
	c.BlockedBy = account.UsernameKey
	if c.BlockedBy == "" {
		c.BlockedBy = account.ID
	}
	c.BlockedReason = fmt.Sprintf("%.500s", quotedValue.ReplaceAllString(err.Error(), "$1$2"))
	return nil
}
