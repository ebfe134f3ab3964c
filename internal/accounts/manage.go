package accounts

import (
	"context"
	"strings"

	"roster/internal/mail"
	"roster/internal/stored"
	"roster/models"
)

var errNoAccount = failure(models.CodeNotFound, "There is no such account.")

// Find returns the account with a typed username, disabled or not, or fails with CodeNotFound.
func (s *Service) Find(ctx context.Context, username string) (models.Account, error) {
	name, refusal := models.ParseUsername(username)
	if refusal != nil {
		return models.Account{}, errNoAccount
	}
	return orNotFound(s.document(ctx, name.Key))
}

// Identify is Find for an operator, who may also give an email, or "id:" and an id.
func (s *Service) Identify(ctx context.Context, who string) (models.Account, error) {
	if id, isID := strings.CutPrefix(strings.TrimSpace(who), "id:"); isID {
		return orNotFound(s.accountByID(ctx, strings.TrimSpace(id)))
	}
	_, account, err := s.accountByLogin(ctx, who)
	return orNotFound(account, err)
}

func orNotFound(account *stored.Account, err error) (models.Account, error) {
	if err != nil {
		return models.Account{}, err
	}
	if account == nil {
		return models.Account{}, errNoAccount
	}
	return account.Account, nil
}

// SetDisabled disables or enables an account. Disabling ends its sessions and links.
func (s *Service) SetDisabled(ctx context.Context, who string, disabled bool) error {
	account, err := s.Identify(ctx, who)
	if err != nil {
		return err
	}
	_, err = s.edit(ctx, operator, permit{account: account, lapsed: errNoAccount}, func(commit *stored.Commit) error {
		commit.After.Disabled = disabled
		if disabled {
			commit.After.Restamp()
		}
		switch {
		case commit.Before.Disabled == disabled:
			commit.Event.Type = stored.Hidden
		case disabled:
			commit.Event.Type = stored.Disabled
		default:
			commit.Event.Type = stored.Enabled
		}
		return nil
	})
	return err
}

// Remove deletes an account on an operator's word.
func (s *Service) Remove(ctx context.Context, who string) error {
	account, err := s.Identify(ctx, who)
	if err != nil {
		return err
	}
	return s.remove(ctx, operator, permit{account: account, lapsed: errNoAccount})
}

// DeleteAccount deletes the caller's own account, and frees its name and email.
func (s *Service) DeleteAccount(ctx context.Context, caller Caller, me SignedIn, typedPassword string) error {
	if err := s.confirmOwner(ctx, caller, me, "password", typedPassword, nil); err != nil {
		return err
	}
	return s.remove(ctx, caller, s.sessionPermit(me))
}

// IsDeleted reports whether an id was that of an account which has been deleted.
func (s *Service) IsDeleted(ctx context.Context, id string) (bool, error) {
	owners, err := s.store.Owners(ctx, stored.IDClaim.Of(id))
	return err == nil && owners[0] == stored.DeletedOwner, err
}

func (s *Service) remove(ctx context.Context, caller Caller, p permit) error {
	account, err := s.edit(ctx, caller, p, func(commit *stored.Commit) error {
		commit.After, commit.Event.Type = commit.Before.Tombstone(), stored.Deleted
		if caller != operator && caller != upkeep {
			commit.Mail = []stored.Mail{mail.New(mail.AccountDeleted, commit.Before.Account, caller.Language)}
		}
		return nil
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
