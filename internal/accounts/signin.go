package accounts

import (
	"context"
	"errors"
	"strings"
	"time"

	"roster/internal/limits"
	"roster/internal/password"
	"roster/internal/stored"
	"roster/models"
)

var (
	errCredentials = failure(models.CodeInvalidCredentials, "The username, email or password is wrong.")
	errDisabled    = failure(models.CodeAccountDisabled, "This account is disabled.")
)

// SignIn starts a session for a username or an email. code is needed only if the
// account has codes on. An unknown login gets the same answer as a wrong password,
// after the same work.
func (s *Service) SignIn(ctx context.Context, caller Caller, login, typedPassword, code string) (SignedIn, error) {
	proof, err := s.ProvePassword(ctx, caller, login, typedPassword)
	if err == nil && errors.Is(proof.admits(proof.account), errCodeRequired) {
		proof, err = s.proveCode(ctx, caller, proof.account, code)
	}
	if err != nil {
		return SignedIn{}, err
	}
	return s.StartSession(ctx, caller, proof)
}

// ProvePassword is the first step of [Service.SignIn].
func (s *Service) ProvePassword(ctx context.Context, caller Caller, login, typedPassword string) (Proof, error) {
	err := models.Invalid(
		required("login", models.LoginRequired, strings.TrimSpace(login)),
		required("password", models.PasswordRequired, typedPassword),
	)
	if err != nil {
		return Proof{}, err
	}
	subject, account, err := s.accountByLogin(ctx, login)
	if err != nil {
		return Proof{}, err
	}
	var claimed models.Account
	if account != nil {
		subject, claimed = guessSubject(account.Account), account.Account
	}
	match, err := s.tryPassword(ctx, caller, subject, typedPassword, claimed)
	if err != nil {
		return Proof{}, err
	}
	if match.Upgraded != "" && !account.Disabled {
		s.upgradeHash(ctx, account.Account, match.Upgraded)
	}
	return Proof{account: *account}, nil
}

// accountByLogin also returns the login's canonical form.
func (s *Service) accountByLogin(ctx context.Context, login string) (string, *stored.Account, error) {
	parse, find := models.ParseUsername, s.document
	if strings.Contains(login, "@") {
		parse, find = models.ParseEmail, s.accountByEmail
	}
	name, refusal := parse(login)
	if refusal != nil {
		// The prefix keeps any text from sharing another subject's count of guesses.
		return "malformed " + login, nil, s.store.Ready(ctx)
	}
	account, err := find(ctx, name.Key)
	return name.Key, account, err
}

// guessSubject includes the stamp, so that a new password starts a new count.
func guessSubject(account models.Account) string {
	return account.ID + " " + account.Stamp
}

// tryPassword checks a password within the limits on sign-ins and on guessing.
// A wrong one fails with CodeInvalidCredentials.
func (s *Service) tryPassword(ctx context.Context, caller Caller, subject, typed string, account models.Account) (match password.Match, err error) {
	defer func() { s.logRefusal(caller, signInFailed, account.ID, err) }()
	if err := s.limitAddress(ctx, caller, "sign-ins", s.limits.SignIns); err != nil {
		return password.Match{}, err
	}
	verdict, err := s.limits.Guess(ctx, subject, limits.Network(caller.Address), func() (right bool, err error) {
		match, err = s.config.Hasher.Verify(ctx, typed, account.PasswordHash)
		return match.OK, err
	})
	switch {
	case err != nil:
		return password.Match{}, err
	case !verdict.Right:
		return password.Match{}, withDelay(errCredentials, verdict.Delay)
	}
	return match, nil
}

// withDelay makes the refusal of a wrong password or code tell of the delay that it has started.
func withDelay(refusal error, delay time.Duration) error {
	known, ok := errors.AsType[*models.Error](refusal)
	if !ok || delay == 0 {
		return refusal
	}
	delayed := *known
	delayed.RetryAfter = delay
	delayed.Detail += " Too many wrong attempts: wait before you try again."
	return &delayed
}

// upgradeHash keeps the stamp, since the password is the same. If it fails, the
// next sign-in tries again.
func (s *Service) upgradeHash(ctx context.Context, verified models.Account, hash string) {
	_, err := s.edit(ctx, upkeep, asRead(verified), func(commit *stored.Commit) error {
		commit.After.PasswordHash, commit.Event.Type = hash, stored.Hidden
		return nil
	})
	if err != nil {
		s.config.Log.Debug("a password hash was not upgraded", "account", verified.ID, "error", err)
	}
}

func required(field string, reason models.Reason, value string) *models.FieldError {
	if value == "" {
		return &models.FieldError{Field: field, Reason: reason}
	}
	return nil
}
