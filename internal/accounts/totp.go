package accounts

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"roster/internal/mail"
	"roster/internal/stored"
	"roster/internal/totp"
	"roster/models"
)

var (
	errNoSetUp = failure(models.CodeInvalidToken, "No set-up of an authenticator app is waiting in this session. Start one.")
	errNoTOTP  = failure(models.CodeNotFound, "This account has no authenticator app.")
	errNoKeys  = &models.Error{
		Code: models.CodeUnavailable, Detail: "This site does not offer authenticator apps.",
		Cause: errors.New("there is no key to seal authenticator secrets: " + totp.HowToMakeAKey),
	}
)

// OffersTOTP reports whether an authenticator app can be set up.
func (s *Service) OffersTOTP() bool { return len(s.config.SecretKeys) > 0 }

// BeginTOTP confirms the caller, and makes a secret. That stays out of the account
// until ConfirmTOTP, and only this session can see it.
func (s *Service) BeginTOTP(ctx context.Context, caller Caller, me SignedIn, given Confirmation) (totp.SetUp, error) {
	if !s.OffersTOTP() {
		return totp.SetUp{}, errNoKeys
	}
	account, err := s.own(ctx, me)
	if err == nil {
		me, err = s.confirmFactorChange(ctx, caller, me, account, given)
	}
	if err != nil {
		return totp.SetUp{}, err
	}
	secret := totp.NewSecret()
	challenge := stored.Challenge{Stamp: me.Account.Stamp, TwoStep: me.TwoStep, Sealed: s.config.SecretKeys.Seal(secret, account.ID)}
	if err := s.challenges.Put(ctx, stored.TOTPSetUp, me.Token, challenge); err != nil {
		return totp.SetUp{}, err
	}
	return secret.SetUp(s.config.SiteName, account.Username)
}

// PendingTOTP returns what BeginTOTP last returned in this session, or fails with CodeInvalidToken.
func (s *Service) PendingTOTP(ctx context.Context, me SignedIn) (totp.SetUp, error) {
	_, secret, err := s.openSetUp(ctx, me)
	if err != nil {
		return totp.SetUp{}, err
	}
	return secret.SetUp(s.config.SiteName, me.Account.Username)
}

func (s *Service) openSetUp(ctx context.Context, me SignedIn) (*stored.Challenge, totp.Secret, error) {
	challenge, err := s.challenges.Peek(ctx, stored.TOTPSetUp, me.Token)
	if challenge == nil || challenge.Stamp != me.Account.Stamp {
		return nil, nil, cmp.Or(err, errNoSetUp)
	}
	secret, err := s.config.SecretKeys.Open(challenge.Sealed, me.Account.ID)
	if err != nil {
		return nil, nil, models.Unavailable(err)
	}
	return challenge, secret, nil
}

// ConfirmTOTP turns the second step on, in place of any earlier app, and ends every
// other session. It returns the recovery codes, which nothing can show again.
func (s *Service) ConfirmTOTP(ctx context.Context, caller Caller, me SignedIn, typedCode string) ([]string, error) {
	challenge, secret, err := s.openSetUp(ctx, me)
	if err != nil {
		return nil, err
	}
	// The caller can see the secret, so guesses need no limit.
	step, right := secret.Check(totp.ParseCode(typedCode), time.Now(), 0)
	if !right {
		return nil, errWrongCode
	}
	shown, hashes := totp.NewRecoveryCodes(me.Account.ID)
	me.TwoStep = challenge.TwoStep
	return shown, s.changeFactors(ctx, caller, me, stored.TOTPEnabled, mail.TOTPEnabled, func(commit *stored.Commit) error {
		if taken, err := s.challenges.Take(ctx, stored.TOTPSetUp, me.Token, rand.Text()); taken == nil {
			return cmp.Or(err, errNoSetUp)
		}
		now := time.Now().UnixMilli()
		commit.After.Details.TOTP = &stored.TOTP{
			Sealed: challenge.Sealed, Added: now, LastStep: step, SetUpBy: commit.KeepSession, Recovery: hashes, RecoveryAdded: now,
		}
		commit.EndSessions = true
		return nil
	})
}

// RemoveTOTP turns the second step off. It needs a code in any session.
func (s *Service) RemoveTOTP(ctx context.Context, caller Caller, me SignedIn, given Confirmation) error {
	me.TwoStep = false
	return s.changeTOTP(ctx, caller, me, given, stored.TOTPDisabled, mail.TOTPDisabled, func(stored.TOTP) *stored.TOTP { return nil })
}

// ReplaceRecoveryCodes returns a new set. The old ones stop working.
func (s *Service) ReplaceRecoveryCodes(ctx context.Context, caller Caller, me SignedIn, given Confirmation) ([]string, error) {
	shown, hashes := totp.NewRecoveryCodes(me.Account.ID)
	return shown, s.changeTOTP(ctx, caller, me, given, stored.RecoveryCodesReplaced, mail.RecoveryCodesReplaced, func(app stored.TOTP) *stored.TOTP {
		app.Recovery, app.RecoveryAdded = hashes, time.Now().UnixMilli()
		return &app
	})
}

func (s *Service) changeTOTP(ctx context.Context, caller Caller, me SignedIn, given Confirmation, did stored.EventType, notice mail.Kind, change func(stored.TOTP) *stored.TOTP) error {
	account, err := s.own(ctx, me)
	if account.Details.TOTP == nil {
		return cmp.Or(err, errNoTOTP)
	}
	if me, err = s.confirmFactorChange(ctx, caller, me, account, given); err != nil {
		return err
	}
	return s.changeFactors(ctx, caller, me, did, notice, func(commit *stored.Commit) error {
		if commit.Before.Details.TOTP == nil {
			return errNoTOTP
		}
		commit.After.Details.TOTP = change(*commit.Before.Details.TOTP)
		return nil
	})
}
