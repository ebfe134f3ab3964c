package accounts

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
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
//
// newName is the canonical name that the account is to have. Only a rename has two names.
func (s *Service) commit(ctx context.Context, caller Caller, name, newName string, plan func() (stored.Commit, error)) (stored.Account, error) {
	var commit stored.Commit
	var position stored.Position
	err := s.underLocks(ctx, name, newName, func(lock, newLock *locks.Lock) (err error) {
		if commit, err = plan(); err != nil {
			return err
		}
		if newLock != lock {
			_, commit.FormerLock = lock.Fence()
		}
		// A promotion ends with the last factor, or a password alone could add the next one.
		if commit.After.Details.Count() == 0 {
			commit.After.Details.Admin = false
		}
		commit.Event.Actor, commit.Event.Address, commit.Event.Reason = cmp.Or(caller.actor, stored.ByUser), caller.address(), caller.reason
		commit.Mail = s.deliverable(caller, *cmp.Or(commit.Before, &commit.After), commit.Mail...)
		position, err = s.store.Commit(ctx, newLock, commit)
		if commit.Mail != nil {
			s.config.MailQueued()
		}
		return err
	})
	if err == nil && commit.Event.Type != stored.Hidden {
		s.logSecurity(caller, string(commit.Event.Type), commit.After.ID, slog.String("actor", string(commit.Event.Actor)))
	}
	// Upkeep promises nothing to anyone, so it need not wait.
	if err == nil && caller != upkeep {
		err = s.awaitDurable(ctx, position)
	}
	if err != nil {
		return stored.Account{}, err
	}
	commit.After.Version = position.Version
	return commit.After, nil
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
	return s.editAs(ctx, caller, p, "", change)
}

// editAs is edit for a change that also gives the account a canonical name, unless that is "".
func (s *Service) editAs(ctx context.Context, caller Caller, p permit, newName string, change func(*stored.Commit) error) (stored.Account, error) {
	for {
		name := p.account.UsernameKey
		account, err := s.commit(ctx, caller, name, cmp.Or(newName, name), func() (stored.Commit, error) {
			commit, err := s.unchanged(ctx, p)
			if err == nil {
				err = change(&commit)
			}
			return commit, err
		})
		renamed, isRenamed := errors.AsType[renamedTo](err)
		if !isRenamed {
			return account, err
		}
		p.account.UsernameKey = string(renamed)
	}
}

// renamedTo is the error of a caller who holds the lock of an account's former name.
type renamedTo string

func (renamedTo) Error() string { return "the account has been renamed" }

// unchanged reads a permit's account again, and returns a commit that leaves it as it is.
func (s *Service) unchanged(ctx context.Context, p permit) (stored.Commit, error) {
	current, err := s.document(ctx, p.account.UsernameKey)
	if err != nil {
		return stored.Commit{}, err
	}
	// While the caller waited, the account may have been renamed or deleted, and its name taken again.
	if current == nil || current.ID != p.account.ID {
		if current, err = s.accountByID(ctx, p.account.ID); current == nil {
			return stored.Commit{}, cmp.Or(err, p.lapsed)
		}
		return stored.Commit{}, models.Busy(renamedTo(current.UsernameKey))
	}
	if p.recheck != nil {
		err = p.recheck(ctx, *current)
	}
	return stored.Commit{Before: current, After: *current}, err
}

// underLocks takes two names' locks in the order of the names, so that two renames
// cannot each hold the lock that the other waits for.
func (s *Service) underLocks(ctx context.Context, a, b string, change func(lockA, lockB *locks.Lock) error) error {
	return s.underLock(ctx, min(a, b), func(first *locks.Lock) error {
		if a == b {
			return change(first, first)
		}
		return s.underLock(ctx, max(a, b), func(second *locks.Lock) error {
			if a < b {
				return change(first, second)
			}
			return change(second, first)
		})
	})
}

func (s *Service) underLock(ctx context.Context, name string, change func(*locks.Lock) error) error {
	start := time.Now()
	lock, err := s.config.Locks.TryLock4Reg(ctx, name)
	switch {
	case errors.Is(err, locks.ErrTimeout):
		s.config.ObserveLock(LockTimedOut, time.Since(start))
		return models.Busy(err)
	case err != nil:
		return models.Unavailable(err)
	case lock.TookOver:
		s.config.ObserveLock(LockTookOver, time.Since(start))
	default:
		s.config.ObserveLock(LockAcquired, time.Since(start))
	}
	// A lock that cannot be released times out.
	defer func() { _ = s.config.Locks.Unlock4Reg(ctx, lock) }()
	return change(lock)
}
