package accounts

import (
	"cmp"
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
	account, err := orNotFound(s.document(ctx, name.Key))
	return account.Account, err
}

// Identify is Find for an operator, who may also give an email, or "id:" and an id.
func (s *Service) Identify(ctx context.Context, who string) (stored.Account, error) {
	if id, isID := strings.CutPrefix(strings.TrimSpace(who), "id:"); isID {
		return orNotFound(s.accountByID(ctx, strings.TrimSpace(id)))
	}
	_, account, err := s.accountByLogin(ctx, who)
	return orNotFound(account, err)
}

func orNotFound(account *stored.Account, err error) (stored.Account, error) {
	if account == nil {
		return stored.Account{}, cmp.Or(err, errNoAccount)
	}
	return *account, nil
}

// DeleteAccount deletes the caller's own account, and frees its name and email.
func (s *Service) DeleteAccount(ctx context.Context, caller Caller, me SignedIn, typedPassword string) error {
	if err := s.confirmOwner(ctx, caller, me, "password", typedPassword, nil); err != nil {
		return err
	}
	return s.remove(ctx, caller, s.sessionPermit(me))
}

// LimitDownload counts a user's request for all their data, which takes several queries.
func (s *Service) LimitDownload(ctx context.Context, caller Caller) error {
	return s.limitAddress(ctx, caller, "downloads", s.limits.SignIns)
}

// IsDeleted reports whether an id was that of an account which has been deleted.
func (s *Service) IsDeleted(ctx context.Context, id string) (bool, error) {
	owners, err := s.store.Owners(ctx, stored.IDClaim.Of(id))
	return err == nil && owners[0] == stored.DeletedOwner, err
}

func (s *Service) remove(ctx context.Context, caller Caller, p permit) error {
	account, err := s.edit(ctx, caller, p, func(commit *stored.Commit) error {
		commit.After, commit.Event.Type = commit.Before.Tombstone(), stored.Deleted
		if caller.actor == "" {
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
