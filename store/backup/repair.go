package backup

import (
	"context"
	"errors"

	"roster/locks"
	"roster/models"
	"roster/store"
)

// A repair is an ordinary write, so it reaches the backup through the change stream.

// putBack returns to Redis an account that it lacks. Every deletion leaves a
// tombstone, so a live row without its account is damage.
func (v verifier) putBack(ctx context.Context, account models.Account) error {
	return v.underLock(ctx, account.UsernameKey, func(lock *locks.Lock) error {
		// Another repair, and then a deletion, may have come before the lock.
		rows, err := v.settledRows(ctx, []string{account.ID})
		if err != nil || rows[account.ID].Version != account.Version {
			return err
		}
		_, err = v.record.Create(ctx, lock, account, "")
		if code := models.CodeOf(err); code == models.CodeUsernameTaken || code == models.CodeEmailTaken {
			return errors.New("another account has its name or email now; delete one of the two")
		}
		return err
	})
}

// reconcile makes both stores hold the newer of two versions. Redis wins a tie,
// being the record.
func (v verifier) reconcile(ctx context.Context, account models.Account, row store.Change) error {
	return v.underLock(ctx, account.UsernameKey, func(lock *locks.Lock) (err error) {
		edit := store.Edit{Before: account, After: account}
		if row.Version.Compare(account.Version) > 0 {
			if row.Deleted {
				_, err = v.record.Delete(ctx, lock, account)
				return err
			}
			edit.After = row.Account
		}
		_, err = v.record.Update(ctx, lock, edit)
		return err
	})
}

func (v verifier) underLock(ctx context.Context, name string, repair func(*locks.Lock) error) error {
	lock, err := v.RepairUnder.TryLock4Reg(ctx, name)
	if err != nil {
		return err
	}
	return errors.Join(repair(lock), v.RepairUnder.Unlock4Reg(ctx, lock))
}
