package accounts

import (
	"cmp"
	"context"

	"roster/internal/mail"
	"roster/internal/stored"
	"roster/models"
)

// The error codes about passkeys and the second step.
const (
	// CodeRequired comes only after the right password.
	CodeRequired models.Code = "code_required"
	CodeWrong    models.Code = "invalid_code"
	// CodePasskeyRequired asks an account with no password to sign in again.
	CodePasskeyRequired models.Code = "passkey_required"
	CodeLastWayIn       models.Code = "last_way_in"
	CodeTooManyPasskeys models.Code = "too_many_passkeys"
)

var errPasskeyRequired = failure(CodePasskeyRequired, "This account has no password. To confirm the change, sign in with a passkey again.")

// Confirmation is what a signed-in user gives to change a factor.
type Confirmation struct {
	Password string `json:"password"`
	// Code is needed if the account has codes on, and the session began with neither a code nor a passkey.
	Code string `json:"code"`
}

// Factors returns the caller's passkeys and authenticator app.
func (s *Service) Factors(ctx context.Context, me SignedIn) (stored.Factors, error) {
	account, err := s.own(ctx, me)
	return account.Details.Factors, err
}

// own returns all that is stored of the caller's account.
func (s *Service) own(ctx context.Context, me SignedIn) (stored.Account, error) {
	account, err := s.accountByID(ctx, me.Account.ID)
	if account == nil {
		return stored.Account{}, cmp.Or(err, errUnauthenticated)
	}
	return *account, nil
}

// confirmFactorChange checks the password, and any second step that the session has
// not passed. It returns the session, with TwoStep set if a code has made up for that.
func (s *Service) confirmFactorChange(ctx context.Context, caller Caller, me SignedIn, account stored.Account, given Confirmation) (SignedIn, error) {
	err := s.confirmOwner(ctx, caller, me, "password", given.Password, nil)
	if err != nil || me.TwoStep || account.Details.TOTP == nil {
		return me, cmp.Or(err, mayChangeFactors(me, account))
	}
	_, err = s.proveCode(ctx, caller, account, given.Code)
	me.TwoStep = err == nil
	return me, err
}

// mayChangeFactors keeps a password alone from adding a factor that would open the console.
func mayChangeFactors(me SignedIn, account stored.Account) error {
	switch {
	case me.hasPresentFactor(account):
		return nil
	case account.Details.TOTP != nil:
		return errCodeRequired
	case account.Details.Admin:
		return failure(CodePasskeyRequired, "This account may use the console. To change its factors, sign in with a passkey.")
	}
	return nil
}

// changeFactors commits a change of a factor, with its event and its mail.
func (s *Service) changeFactors(ctx context.Context, caller Caller, me SignedIn, did stored.EventType, notice mail.Kind, change func(*stored.Commit) error) error {
	_, err := s.edit(ctx, caller, s.sessionPermit(me), func(commit *stored.Commit) error {
		// Codes may have been turned on since confirmFactorChange, or the account promoted.
		if err := mayChangeFactors(me, *commit.Before); err != nil {
			return err
		}
		commit.Event.Type, commit.KeepSession = did, stored.Digest(me.Token)
		commit.Mail = []stored.Mail{mail.New(notice, commit.Before.Account, caller.Language)}
		return change(commit)
	})
	return err
}

// removeFactorsSince adds the removal of a stranger's factors to a commit that sets a
// password. since is in Unix milliseconds.
func removeFactorsSince(commit *stored.Commit, caller Caller, since int64) {
	commit.After.Details.Factors, commit.Event.RemovedFactors = commit.Before.Details.Before(since)
	if commit.Event.RemovedFactors {
		commit.Mail = append(commit.Mail, mail.New(mail.FactorsRemoved, commit.After.Account, caller.Language))
	}
}
