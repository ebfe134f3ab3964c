package accounts

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"roster/internal/mail"
	"roster/internal/stored"
	"roster/internal/totp"
	"roster/models"
)

var (
	errCodeRequired = refuseField(CodeRequired, "code", "code.required")
	errWrongCode    = refuseField(CodeWrong, "code", "code.wrong")
	errStepEnded    = failure(models.CodeUnauthenticated, "The sign-in has expired. Start again.")
)

// proveCode checks a code within the limit on guessing, and spends it.
func (s *Service) proveCode(ctx context.Context, caller Caller, account stored.Account, typed string) (_ Proof, err error) {
	defer func() { s.logRefusal(caller, signInFailed, account.ID, err) }()
	code := totp.ParseCode(typed)
	if code == "" {
		return Proof{}, errCodeRequired
	}
	verdict, err := s.limits.GuessCode(ctx, account.ID, func() (bool, error) {
		_, err := s.afterCode(account, code)
		if errors.Is(err, errWrongCode) {
			return false, nil
		}
		return err == nil, err
	})
	if !verdict.Right {
		return Proof{}, cmp.Or(err, withDelay(errWrongCode, verdict.Delay))
	}
	// An app's code runs out by itself in 90 s. So a sign-in with one need not wait for
	// the backup, and works while that is down.
	spender := upkeep
	if !code.IsFromApp() {
		spender = caller
		// This write changes nothing. During an outage it fails in place of the next one,
		// so that trying again and again does not use up the codes.
		if _, err := s.edit(ctx, caller, samePassword(account.Account), func(*stored.Commit) error { return nil }); err != nil {
			return Proof{}, err
		}
	}
	saved, err := s.edit(ctx, spender, samePassword(account.Account), func(commit *stored.Commit) (err error) {
		if !code.IsFromApp() {
			commit.Event.Type = stored.RecoveryCodeUsed
			commit.Mail = []stored.Mail{mail.New(mail.RecoveryCodeUsed, commit.Before.Account, caller.Language)}
		}
		// Of two requests with one code, the second finds it spent here.
		commit.After.Details.TOTP, err = s.afterCode(*commit.Before, code)
		return err
	})
	return Proof{account: saved, twoStep: true}, err
}

// afterCode returns an account's TOTP with the code spent, or fails with errWrongCode.
func (s *Service) afterCode(account stored.Account, code totp.Code) (*stored.TOTP, error) {
	if account.Details.TOTP == nil {
		return nil, errWrongCode
	}
	after := *account.Details.TOTP
	after.LastUse = rand.Text()[:12]
	if !code.IsFromApp() {
		at := slices.Index(after.Recovery, code.RecoveryHash(account.ID))
		if at < 0 {
			return nil, errWrongCode
		}
		after.Recovery = slices.Concat(after.Recovery[:at], after.Recovery[at+1:])
		return &after, nil
	}
	secret, err := s.config.SecretKeys.Open(after.Sealed, account.ID)
	if err != nil {
		return nil, models.Unavailable(err)
	}
	step, right := secret.Check(code, time.Now(), after.LastStep)
	if !right {
		return nil, errWrongCode
	}
	// Sealing again moves the secret to the newest key.
	after.LastStep, after.Sealed = step, s.config.SecretKeys.Seal(secret, account.ID)
	return &after, nil
}

// BeginSecondStep is for a page that asks for the code after StartSession has failed with
// CodeRequired. The token stands in for the proof, and opens nothing without a code.
func (s *Service) BeginSecondStep(ctx context.Context, proof Proof) (token string, err error) {
	token = rand.Text()
	return token, s.challenges.Put(ctx, stored.SecondStep, token, stored.Challenge{AccountID: proof.account.ID, Stamp: proof.account.Stamp})
}

// PeekSecondStep returns the account that a token waits for, or fails with CodeUnauthenticated.
func (s *Service) PeekSecondStep(ctx context.Context, token string) (stored.Account, error) {
	challenge, err := s.challenges.Peek(ctx, stored.SecondStep, token)
	if challenge == nil {
		return stored.Account{}, cmp.Or(err, errStepEnded)
	}
	account, err := s.accountByID(ctx, challenge.AccountID)
	if account == nil || account.Stamp != challenge.Stamp || account.Details.TOTP == nil {
		return stored.Account{}, cmp.Or(err, errStepEnded)
	}
	return *account, nil
}

// FinishSecondStep starts the session. After a wrong code, the token still works.
func (s *Service) FinishSecondStep(ctx context.Context, caller Caller, token, code string) (SignedIn, error) {
	if err := s.limitAddress(ctx, caller, "sign-ins", s.limits.SignIns); err != nil {
		return SignedIn{}, err
	}
	account, err := s.PeekSecondStep(ctx, token)
	if err != nil {
		return SignedIn{}, err
	}
	proof, err := s.proveCode(ctx, caller, account, code)
	if err != nil {
		return SignedIn{}, err
	}
	if challenge, err := s.challenges.Take(ctx, stored.SecondStep, token, rand.Text()); challenge == nil {
		return SignedIn{}, cmp.Or(err, errStepEnded)
	}
	return s.StartSession(ctx, caller, proof)
}
