package accounts

import (
	"context"
	"errors"
	"strings"

	"roster/internal/mail"
	"roster/internal/password"
	"roster/locks"
	"roster/models"
	"roster/store"
)

// Registration is a sign-up as typed.
type Registration struct {
	Username, Email, Password string
	// IdempotencyKey, if set, lets the same request succeed again for 24 hours.
	IdempotencyKey string
}

// signUp is a Registration that has passed the typing rules.
type signUp struct {
	username, email models.Name
	password, key   string
}

// Register creates an account. It fails with CodeInvalid, CodeUsernameTaken,
// CodeEmailTaken, CodeIdempotencyMismatch, CodeRateLimited, CodeBusy or
// CodeUnavailable.
func (s *Service) Register(ctx context.Context, caller Caller, typed Registration) (models.Account, error) {
	request, err := s.parseSignUp(typed)
	if err != nil {
		return models.Account{}, err
	}

	// The first look spares most refusals a lock and a hash.
	claims, err := s.store.Claims(ctx, request.username.Key, request.email.Key)
	if err != nil {
		return models.Account{}, err
	}
	if !request.repeats(claims) {
		if err := s.limitAddress(ctx, caller, "sign-ups", s.limits.SignUps); err != nil {
			return models.Account{}, err
		}
		if err := conflict(claims); err != nil {
			return models.Account{}, err
		}
	}

	var account models.Account
	err = s.write(ctx, request.username.Key, func(lock *locks.Lock) (models.Version, error) {
		// Whoever held the lock before may have taken the name.
		claims, err := s.store.Claims(ctx, request.username.Key, request.email.Key)
		switch {
		case err != nil:
		case request.repeats(claims):
			account, err = s.replay(ctx, caller, lock, request, claims)
		default:
			account, err = s.create(ctx, caller, lock, request, claims)
		}
		return account.Version, err
	})
	if err != nil {
		return models.Account{}, err
	}
	return account, nil
}

// create hashes under the lock. That costs other names nothing, and any number
// of racers for this one cost a single hash.
func (s *Service) create(ctx context.Context, caller Caller, lock *locks.Lock, request signUp, claims store.Claims) (models.Account, error) {
	err := conflict(claims)
	if err != nil {
		return models.Account{}, err
	}
	account := models.NewAccount(request.username, request.email)
	if account.PasswordHash, err = s.config.Hasher.Hash(ctx, request.password); err != nil {
		return models.Account{}, err
	}
	account.Version, err = s.store.Create(ctx, lock, account, request.receipt(account))
	// An unconfirmed write may have landed. If it has not, no link can be made.
	if failed, ok := errors.AsType[*models.Error](err); !ok || failed.MayHaveLanded {
		s.later(ctx, func(ctx context.Context) error { return s.mailLink(ctx, caller, mail.Verify, account, "") })
	}
	return account, err
}

// replay answers a request that has already succeeded. It tests a password, so
// it counts as a sign-in attempt.
func (s *Service) replay(ctx context.Context, caller Caller, lock *locks.Lock, request signUp, claims store.Claims) (models.Account, error) {
	account := *claims.Account
	match, err := s.tryPassword(ctx, caller, guessSubject(account), request.password, account.PasswordHash)
	if err != nil {
		return models.Account{}, err
	}
	if !match.OK || claims.Receipt != request.receipt(account) {
		return models.Account{}, failure(models.CodeIdempotencyMismatch, "This idempotency key was used with another email or password.")
	}
	if account.Disabled {
		return models.Account{}, errDisabled
	}
	// The first request may have failed in its wait for a replica or the backup.
	// Writing the account again gives this one something to wait for.
	account.Version, err = s.store.Update(ctx, lock, store.Edit{Before: account, After: account})
	return account, err
}

func (s *Service) parseSignUp(typed Registration) (signUp, error) {
	username, usernameErr := parseNewUsername(typed.Username)
	email, emailErr := models.ParseEmail(typed.Email)
	passwordErr := password.Check("password", typed.Password, s.config.PasswordMinLength,
		strings.TrimSpace(typed.Username), strings.TrimSpace(typed.Email))
	return signUp{username, email, typed.Password, typed.IdempotencyKey}, models.Invalid(usernameErr, emailErr, passwordErr)
}

func parseNewUsername(typed string) (models.Name, *models.FieldError) {
	username, err := models.ParseUsername(typed)
	if err == nil && models.Reserved(username) {
		err = &models.FieldError{Field: "username", Reason: models.UsernameReserved}
	}
	return username, err
}

// receipt is "<account id>:<key's hash>:<email's hash>", or "" without a key.
// It holds nothing of the password, which the account's own hash can check.
func (r signUp) receipt(account models.Account) string {
	if r.key == "" {
		return ""
	}
	return r.receiptPrefix(account) + digest(r.email.Key)
}

func (r signUp) receiptPrefix(account models.Account) string {
	return account.ID + ":" + digest(r.key) + ":"
}

// repeats reports whether a request with the same key created the name's account.
func (r signUp) repeats(claims store.Claims) bool {
	return r.key != "" && claims.Account != nil && strings.HasPrefix(claims.Receipt, r.receiptPrefix(*claims.Account))
}

func conflict(claims store.Claims) error {
	switch {
	case claims.Account != nil && claims.EmailOwner != "":
		both := models.UsernameConflict()
		both.Fields = append(both.Fields, models.EmailConflict().Fields...)
		return both
	case claims.Account != nil:
		return models.UsernameConflict()
	case claims.EmailOwner != "":
		return models.EmailConflict()
	}
	return nil
}

// Availability says whether a name could be registered now.
type Availability struct {
	// Username is as typed, trimmed.
	Username string
	// Refusal is nil if the name is available.
	Refusal *models.FieldError
}

// CheckUsername fails only with CodeRateLimited or CodeUnavailable.
func (s *Service) CheckUsername(ctx context.Context, caller Caller, typed string) (Availability, error) {
	if err := s.limitAddress(ctx, caller, "names", s.limits.NameChecks); err != nil {
		return Availability{}, err
	}
	username, refusal := parseNewUsername(typed)
	if refusal == nil {
		taken, err := s.store.Taken(ctx, username.Key)
		if err != nil {
			return Availability{}, err
		}
		if taken {
			refusal = &models.FieldError{Field: "username", Reason: models.UsernameTaken}
		}
	}
	return Availability{Username: strings.TrimSpace(typed), Refusal: refusal}, nil
}
