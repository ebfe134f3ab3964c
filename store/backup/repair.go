package backup

import (
	"context"
	"errors"
	"fmt"

	"roster/internal/stored"
	"roster/locks"
	"roster/models"
)

// A repair is an ordinary write, so it reaches the backup through the change stream.
var repairEvent = stored.Event{Type: stored.Hidden, Actor: stored.ByRoster}

// putBack returns to Redis an account that it lacks. Every deletion leaves a
// tombstone, so a live row without its account is damage.
func (v verifier) putBack(ctx context.Context, account stored.Account) error {
	return v.underLock(ctx, account.UsernameKey, func(lock *locks.Lock) error {
		// Another repair, and then a deletion, may have come before the lock.
		rows, err := v.settledRows(ctx, []string{account.ID})
		if err != nil || rows[account.ID].Version != account.Version {
			return err
		}
		_, err = v.record.Commit(ctx, lock, stored.Commit{After: account, Event: repairEvent})
		if code := models.CodeOf(err); code == models.CodeUsernameTaken || code == models.CodeEmailTaken {
			return errors.New("another account has its name or email now; delete one of the two")
		}
		return err
	})
}

// reconcile makes both stores hold the newer of two versions. Redis wins a tie,
// being the record.
func (v verifier) reconcile(ctx context.Context, account stored.Account, row stored.Account) error {
	commit := stored.Commit{Before: &account, After: account, Event: repairEvent}
	if row.Version.Compare(account.Version) > 0 {
		commit.After = row
	}
	if !commit.After.Deleted && commit.After.UsernameKey != account.UsernameKey {
		return fmt.Errorf("it has been renamed to %s since; delete the key %s, and repair again", row.UsernameKey, stored.AccountPrefix+account.UsernameKey)
	}
	commit.After.UsernameKey = account.UsernameKey // a tombstone may have another, or none
	return v.underLock(ctx, account.UsernameKey, func(lock *locks.Lock) error {
		_, err := v.record.Commit(ctx, lock, commit)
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
