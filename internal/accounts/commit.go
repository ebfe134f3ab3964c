package accounts

import (
	"cmp"
	"context"
	"errors"
	"time"

	"roster/internal/stored"
	"roster/locks"
	"roster/models"
)

// backupWait bounds how long an answer waits for the backup.
const backupWait = 3 * time.Second

// LockOutcome is how a wait for a lock ended.
type LockOutcome string

// The outcomes that Config.ObserveLock is given.
const (
	LockAcquired LockOutcome = "acquired"
	LockTookOver LockOutcome = "took_over"
	LockTimedOut LockOutcome = "timed_out"
)

// commit is the one way to change an account. It takes the name's lock, asks plan
// what to change, and saves that with its event and its mail. It then releases
// the lock, and waits for as long as the durability level asks.
func (s *Service) commit(ctx context.Context, caller Caller, name string, plan func() (stored.Commit, error)) (stored.Account, error) {
	var position stored.Position
	account, err := s.underLock(ctx, name, func(lock *locks.Lock) (stored.Account, error) {
		commit, err := plan()
		if err != nil {
			return stored.Account{}, err
		}
		commit.Event.Actor, commit.Event.Address = cmp.Or(caller.actor, stored.ByUser), caller.address()
		commit.Mail = s.deliverable(caller, *cmp.Or(commit.Before, &commit.After), commit.Mail...)
		position, err = s.store.Commit(ctx, lock, commit)
		commit.After.Version = position.Version
		if commit.Mail != nil {
			s.config.MailQueued()
		}
		return commit.After, err
	})
	// Upkeep promises nothing to anyone, so it need not wait.
	if err == nil && caller != upkeep {
		err = s.awaitDurable(ctx, position)
	}
	if err != nil {
		return stored.Account{}, err
	}
	return account, nil
}

func (s *Service) awaitDurable(ctx context.Context, change stored.Position) error {
	if !s.config.AwaitBackup && (!s.config.AwaitReplicas || s.store.Replicated(ctx, change)) {
		return nil
	}
	// Other writers may be sharing the batch, so the caller's leaving must not end it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), backupWait)
	defer cancel()
	return s.config.Backup.AwaitChanges(ctx, change)
}

// permit is a caller's right to change one account.
type permit struct {
	// account is as it was read before the lock.
	account models.Account
	// lapsed is the error for a right that has ended since then.
	lapsed error
	// recheck, if it is not nil, is given the account as it is under the lock.
	recheck func(ctx context.Context, current stored.Account) error
}

// asRead is the permit of a caller who has just checked the account's password.
// Any change since then ends it.
func asRead(account models.Account) permit {
	changed := models.Busy(errors.New("the account changed after its password was checked"))
	return permit{account, changed, func(_ context.Context, current stored.Account) error {
		if current.Version != account.Version {
			return changed
		}
		return nil
	}}
}

// samePassword is the permit of a caller who has checked the account's password. It
// holds until that changes.
func samePassword(account models.Account) permit {
	return permit{account, errCredentials, func(_ context.Context, current stored.Account) error {
		if current.Stamp != account.Stamp {
			return errCredentials
		}
		return nil
	}}
}

// edit commits a change to an account that exists. change is given a commit whose
// After is the account as it is under the lock.
func (s *Service) edit(ctx context.Context, caller Caller, p permit, change func(*stored.Commit) error) (stored.Account, error) {
	return s.commit(ctx, caller, p.account.UsernameKey, func() (stored.Commit, error) {
		commit, err := s.unchanged(ctx, p)
		if err == nil {
			err = change(&commit)
		}
		return commit, err
	})
}

// unchanged reads a permit's account again, and returns a commit that leaves it as it is.
func (s *Service) unchanged(ctx context.Context, p permit) (stored.Commit, error) {
	current, err := s.document(ctx, p.account.UsernameKey)
	if err != nil {
		return stored.Commit{}, err
	}
	// While the caller waited, the account may have been deleted and its name taken again.
	if current == nil || current.ID != p.account.ID {
		return stored.Commit{}, p.lapsed
	}
	if p.recheck != nil {
		err = p.recheck(ctx, *current)
	}
	return stored.Commit{Before: current, After: *current}, err
}

func (s *Service) underLock(ctx context.Context, name string, change func(*locks.Lock) (stored.Account, error)) (stored.Account, error) {
	start := time.Now()
	lock, err := s.config.Locks.TryLock4Reg(ctx, name)
	switch {
	case errors.Is(err, locks.ErrTimeout):
		s.config.ObserveLock(LockTimedOut, time.Since(start))
		return stored.Account{}, models.Busy(err)
	case err != nil:
		return stored.Account{}, models.Unavailable(err)
	case lock.TookOver:
		s.config.ObserveLock(LockTookOver, time.Since(start))
	default:
		s.config.ObserveLock(LockAcquired, time.Since(start))
	}
	// A lock that cannot be released times out.
	defer func() { _ = s.config.Locks.Unlock4Reg(ctx, lock) }()
	return change(lock)
}
