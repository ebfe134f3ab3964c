package accounts

import (
	"context"

	"roster/internal/limits"
	"roster/internal/mail"
	"roster/internal/password"
	"roster/locks"
	"roster/models"
	"roster/store"
)

// confirmOwner checks the password that a signed-in user gives to confirm a
// change. A wrong one is reported together with the form's other refusal, if any.
func (s *Service) confirmOwner(ctx context.Context, caller Caller, me SignedIn, field, typed string, other *models.FieldError) error {
	refusal := required(field, models.PasswordRequired, typed)
	if refusal == nil {
		match, err := s.tryPassword(ctx, caller, guessSubject(me.Account), typed, me.Account.PasswordHash)
		if err != nil {
			return err
		}
		if !match.OK {
			refusal = &models.FieldError{Field: field, Reason: models.PasswordWrong}
		}
	}
	return models.Invalid(refusal, other)
}

// reread returns the caller's account, for use under its lock. It fails if the
// password that confirmOwner checked is no longer the account's.
func (s *Service) reread(ctx context.Context, me SignedIn) (models.Account, error) {
	now, err := s.Authenticate(ctx, me.Token)
	if err == nil && now.Account.Stamp != me.Account.Stamp {
		err = errUnauthenticated
	}
	return now.Account, err
}

func (s *Service) checkNewPassword(field, typed string, account models.Account) *models.FieldError {
	return password.Check(field, typed, s.config.PasswordMinLength, account.Username, account.Email)
}

// ChangePassword ends every other session, and every link in mail.
func (s *Service) ChangePassword(ctx context.Context, caller Caller, me SignedIn, current, next string) error {
	if err := s.confirmOwner(ctx, caller, me, "current_password", current, s.checkNewPassword("new_password", next, me.Account)); err != nil {
		return err
	}
	hash, err := s.config.Hasher.Hash(ctx, next)
	if err != nil {
		return err
	}
	return s.write(ctx, me.Account.UsernameKey, func(lock *locks.Lock) (models.Version, error) {
		before, err := s.reread(ctx, me)
		if err != nil {
			return models.Version{}, err
		}
		after, err := s.setPassword(ctx, caller, lock, store.Edit{Before: before, After: before, KeepSession: digest(me.Token)}, hash)
		return after.Version, err
	})
}

func (s *Service) setPassword(ctx context.Context, caller Caller, lock *locks.Lock, edit store.Edit, hash string) (models.Account, error) {
	edit.After.PasswordHash = hash
	edit.After.Restamp()
	version, err := s.store.Update(ctx, lock, edit)
	if err != nil {
		return models.Account{}, err
	}
	edit.After.Version = version
	s.notify(caller, mail.PasswordChanged, edit.After, "")
	// The change stands even if this fails.
	_ = s.limits.Trust(ctx, guessSubject(edit.After), limits.Network(caller.Address))
	return edit.After, nil
}

// RequestReset mails a link if the address has an account. Neither its answer
// nor the time it takes shows whether it has.
func (s *Service) RequestReset(ctx context.Context, caller Caller, typedEmail string) error {
	email, refusal := models.ParseEmail(typedEmail)
	if refusal != nil {
		return models.Invalid(refusal)
	}
	account, err := s.accountByEmail(ctx, email.Key)
	if err != nil {
		return err
	}
	if err := s.limitMail(ctx, caller, "reset "+email.Key); err != nil {
		return err
	}
	if account != nil && !account.Disabled {
		s.later(ctx, func(ctx context.Context) error { return s.mailLink(ctx, caller, mail.Reset, *account, "") })
	}
	return nil
}

// PeekReset returns the account that a reset link is for, without spending it.
func (s *Service) PeekReset(ctx context.Context, token string) (models.Account, error) {
	_, account, err := s.openLink(ctx, token, mail.Reset)
	return account, err
}

// ConfirmReset sets the password and ends every session. Since the link proves
// who reads the address, it verifies that too. A refused password spends nothing.
func (s *Service) ConfirmReset(ctx context.Context, caller Caller, token, next string) (models.Account, error) {
	account, err := s.PeekReset(ctx, token)
	if err != nil {
		return models.Account{}, err
	}
	if err := models.Invalid(s.checkNewPassword("password", next, account)); err != nil {
		return models.Account{}, err
	}
	err = s.write(ctx, account.UsernameKey, func(lock *locks.Lock) (models.Version, error) {
		before, err := s.PeekReset(ctx, token)
		if err != nil {
			return models.Version{}, err
		}
		hash, err := s.config.Hasher.Hash(ctx, next)
		if err != nil {
			return models.Version{}, err
		}
		// The new stamp spends this link, with all the others.
		edit := store.Edit{Before: before, After: before}
		edit.After.EmailVerified = true
		account, err = s.setPassword(ctx, caller, lock, edit, hash)
		return account.Version, err
	})
	if err != nil {
		return models.Account{}, err
	}
	return account, nil
}
