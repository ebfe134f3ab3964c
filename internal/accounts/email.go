package accounts

import (
	"cmp"
	"context"

	"roster/internal/mail"
	"roster/locks"
	"roster/models"
	"roster/store"
)

// ResendVerification mails a new link, unless the address is already verified.
func (s *Service) ResendVerification(ctx context.Context, caller Caller, me SignedIn) error {
	if me.Account.EmailVerified {
		return nil
	}
	if err := s.limitMail(ctx, caller, me.Account.ID); err != nil {
		return err
	}
	return s.mailLink(ctx, caller, mail.Verify, me.Account, "")
}

// ChangeEmail mails a link to the new address. Nothing changes until it is used.
func (s *Service) ChangeEmail(ctx context.Context, caller Caller, me SignedIn, typedPassword, typedEmail string) error {
	email, refusal := models.ParseEmail(typedEmail)
	if refusal == nil && email.Key == me.Account.EmailKey {
		refusal = &models.FieldError{Field: "email", Reason: models.EmailUnchanged}
	}
	if err := s.confirmOwner(ctx, caller, me, "password", typedPassword, refusal); err != nil {
		return err
	}
	// Counted apart from resets, so that nobody can use up another's.
	if err := s.limitMail(ctx, caller, me.Account.ID, "confirm "+email.Key); err != nil {
		return err
	}
	owners, err := s.store.EmailOwners(ctx, email.Key)
	if err != nil {
		return err
	}
	if owners[0] != "" {
		return models.EmailConflict()
	}
	return s.mailLink(ctx, caller, mail.ConfirmNewEmail, me.Account, email.Typed)
}

// PeekVerification returns the address that a link would confirm, without spending it.
func (s *Service) PeekVerification(ctx context.Context, token string) (string, error) {
	grant, account, err := s.openLink(ctx, token, mail.Verify, mail.ConfirmNewEmail)
	return cmp.Or(grant.NewEmail, account.Email), err
}

// ConfirmEmail spends a link from a sign-up or from ChangeEmail. It fails with
// CodeInvalidToken, or with CodeEmailTaken if somebody took the address meanwhile.
func (s *Service) ConfirmEmail(ctx context.Context, caller Caller, token string) error {
	_, found, err := s.openLink(ctx, token, mail.Verify, mail.ConfirmNewEmail)
	if err != nil {
		return err
	}
	return s.write(ctx, found.UsernameKey, func(lock *locks.Lock) (models.Version, error) {
		grant, before, err := s.openLink(ctx, token, mail.Verify, mail.ConfirmNewEmail)
		if err != nil {
			return models.Version{}, err
		}
		after := before
		after.EmailVerified = true
		if grant.NewEmail != "" {
			email, refusal := models.ParseEmail(grant.NewEmail)
			if refusal != nil {
				return models.Version{}, errLink
			}
			after.Email, after.EmailKey = email.Typed, email.Key
		}
		version, err := s.store.Update(ctx, lock, store.Edit{Before: before, After: after, SpendLink: grant.ID})
		if err == nil && grant.NewEmail != "" {
			s.notify(caller, mail.EmailChanged, before, grant.NewEmail)
		}
		return version, err
	})
}
