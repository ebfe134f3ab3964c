package accounts

import (
	"context"

	"roster/locks"
	"roster/models"
	"roster/store"
)

var errNoAccount = failure(models.CodeNotFound, "There is no such account.")

// Find returns the account with a typed username, disabled or not, or fails with CodeNotFound.
func (s *Service) Find(ctx context.Context, username string) (models.Account, error) {
	name, refusal := models.ParseUsername(username)
	if refusal != nil {
		return models.Account{}, errNoAccount
	}
	account, err := s.account(ctx, name.Key)
	if err != nil {
		return models.Account{}, err
	}
	if account == nil {
		return models.Account{}, errNoAccount
	}
	return *account, nil
}

// SetDisabled bars or readmits an account. Barring it ends its sessions and links.
func (s *Service) SetDisabled(ctx context.Context, username string, disabled bool) error {
	found, err := s.Find(ctx, username)
	if err != nil {
		return err
	}
	return s.write(ctx, found.UsernameKey, func(lock *locks.Lock) (models.Version, error) {
		before, err := s.Find(ctx, username)
		if err != nil {
			return models.Version{}, err
		}
		after := before
		if after.Disabled = disabled; disabled {
			after.Restamp()
		}
		return s.store.Update(ctx, lock, store.Edit{Before: before, After: after})
	})
}

// Remove deletes an account on an operator's word.
func (s *Service) Remove(ctx context.Context, username string) error {
	found, err := s.Find(ctx, username)
	if err != nil {
		return err
	}
	return s.remove(ctx, found.UsernameKey, func() (models.Account, error) { return s.Find(ctx, username) })
}

// DeleteAccount deletes the caller's own account, and frees its name and email.
func (s *Service) DeleteAccount(ctx context.Context, caller Caller, me SignedIn, typedPassword string) error {
	if err := s.confirmOwner(ctx, caller, me, "password", typedPassword, nil); err != nil {
		return err
	}
	return s.remove(ctx, me.Account.UsernameKey, func() (models.Account, error) { return s.reread(ctx, me) })
}

func (s *Service) remove(ctx context.Context, name string, read func() (models.Account, error)) error {
	var account models.Account
	err := s.write(ctx, name, func(lock *locks.Lock) (version models.Version, err error) {
		if account, err = read(); err != nil {
			return version, err
		}
		return s.store.Delete(ctx, lock, account)
	})
	if err != nil {
		return err
	}
	// Nothing can reach the profile any more, and the tombstone will delete its row.
	if err := s.config.DeleteProfile(context.WithoutCancel(ctx), account.ID); err != nil {
		s.config.Log.Debug("a profile is left for the backup to delete", "account", account.ID, "error", err)
	}
	return nil
}
