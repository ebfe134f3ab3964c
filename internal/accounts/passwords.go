package accounts

import (
	"context"

	"roster/internal/limits"
	"roster/internal/mail"
	"roster/internal/password"
	"roster/internal/stored"
	"roster/models"
)

// confirmOwner checks the password that a signed-in user gives to confirm a
// change. A wrong one is reported together with the form's other refusal, if any.
// An account with no password confirms by a recent sign-in with a passkey.
func (s *Service) confirmOwner(ctx context.Context, caller Caller, me SignedIn, field, typed string, other *models.FieldError) error {
	hasPassword := me.Account.PasswordHash != ""
	if refusal := required(field, "password_current.required", typed); hasPassword && refusal != nil {
		return models.Invalid(refusal, other)
	}
	// This works on a full Redis too, so that an account can be deleted to make room.
	if err := s.limitAddress(ctx, caller, "sign-ins", s.limits.SignIns); err != nil && !s.limits.ConfirmCovers(err) {
		return err
	}
	if !hasPassword {
		if me.PasskeyFreshFor() == 0 {
			return errPasskeyRequired
		}
		return models.Invalid(other)
	}
	verdict, err := s.limits.Confirm(ctx, guessSubject(me.Account), limits.Network(caller.Address), func() (bool, error) {
		match, err := s.config.Hasher.Verify(ctx, typed, me.Account.PasswordHash)
		return match.OK, err
	})
	switch {
	case err != nil:
		return err
	case !verdict.Right:
		s.logRefusal(caller, confirmationFailed, me.Account.ID, errCredentials)
		return withDelay(models.Invalid(&models.FieldError{Field: field, Reason: models.PasswordWrong}, other), verdict.Delay)
	}
	return models.Invalid(other)
}

func (s *Service) checkNewPassword(field, typed string, account models.Account) *models.FieldError {
	return password.Check(field, typed, s.config.PasswordMinLength, account.Username, account.Email)
}

// ChangePassword also sets an account's first password. It ends every other session, and every link in mail.
func (s *Service) ChangePassword(ctx context.Context, caller Caller, me SignedIn, current, next string) error {
	if err := s.confirmOwner(ctx, caller, me, "current_password", current, s.checkNewPassword("new_password", next, me.Account)); err != nil {
		return err
	}
	hash, err := s.config.Hasher.Hash(ctx, next)
	if err != nil {
		return err
	}
	account, err := s.edit(ctx, caller, s.sessionPermit(me), func(commit *stored.Commit) error {
		commit.KeepSession = stored.Digest(me.Token)
		setPassword(commit, caller, hash)
		return nil
	})
	if err == nil {
		s.trustAfterChange(ctx, caller, account.Account)
	}
	return err
}

// PasswordMark changes whenever an account's password does. A form that carries
// it shows whether that happened after the form was shown.
func PasswordMark(account models.Account) string { return stored.Digest(guessSubject(account)) }

// RepeatPassword is for a form that is sent again after it has set a password. It
// succeeds if that is the account's password, and otherwise fails with CodeInvalidCredentials.
func (s *Service) RepeatPassword(ctx context.Context, caller Caller, account models.Account, typed string) (Proof, error) {
	if _, err := s.tryPassword(ctx, caller, guessSubject(account), typed, account); err != nil {
		return Proof{}, err
	}
	// The first request may have failed in its wait for a replica or the backup.
	// Writing the account again gives this one something to wait for.
	saved, err := s.edit(ctx, caller, samePassword(account), func(*stored.Commit) error { return nil })
	return Proof{account: saved}, err
}

func setPassword(commit *stored.Commit, caller Caller, hash string) {
	commit.After.PasswordHash = hash
	commit.After.Restamp()
	commit.Event.Type = stored.PasswordChanged
	commit.Mail = []stored.Mail{mail.New(mail.PasswordChanged, commit.After.Account, caller.Language)}
}

// trustAfterChange gives the network that set a password its own count of wrong ones.
func (s *Service) trustAfterChange(ctx context.Context, caller Caller, account models.Account) {
	// The change stands even if this fails.
	_ = s.limits.Trust(ctx, guessSubject(account), limits.Network(caller.Address))
}
