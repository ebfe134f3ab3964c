package accounts

import (
	"cmp"
	"context"
	"strings"

	"roster/internal/input"
	"roster/internal/mail"
	"roster/internal/password"
	"roster/internal/stored"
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
func (s *Service) Register(ctx context.Context, caller Caller, typed Registration) (Proof, error) {
	request, err := s.parseSignUp(ctx, caller, typed)
	if err != nil {
		return Proof{}, err
	}
	look := func() (store.Claims, error) { return s.store.Claims(ctx, request.username.Key, request.email.Key) }

	// The first look spares most refusals a lock and a hash.
	claims, err := look()
	if err != nil {
		return Proof{}, err
	}
	if !request.repeats(claims) {
		if err := s.limitAddress(ctx, caller, "sign-ups", s.limits.SignUps); err != nil {
			return Proof{}, err
		}
		if err := conflict(claims); err != nil {
			return Proof{}, err
		}
	}

	account, err := s.commit(ctx, caller, request.username.Key, func() (stored.Commit, error) {
		// Whoever held the lock before may have taken the name.
		claims, err := look()
		if request.repeats(claims) {
			return s.replay(ctx, caller, request, claims)
		}
		if err := cmp.Or(err, conflict(claims)); err != nil {
			return stored.Commit{}, err
		}

		// Under the lock, any number of racers for a name cost one hash. Racers for
		// an email hold different locks, so each looks again after its wait for a core.
		account := models.NewAccount(request.username, request.email)
		account.PasswordHash, err = s.config.Hasher.HashUnless(ctx, request.password, func() error {
			claims, err := look()
			return cmp.Or(err, conflict(claims))
		})
		return stored.Commit{
			After:   stored.Account{Account: account, Details: stored.Details{Language: caller.ChosenLanguage}},
			Event:   stored.Event{Type: stored.Created},
			Mail:    []stored.Mail{mail.New(mail.Verify, account, caller.Language)},
			Receipt: request.receipt(account),
		}, err
	})
	return Proof{account}, err
}

// replay answers a request that has already succeeded. It tests a password, so
// it counts as a sign-in attempt.
func (s *Service) replay(ctx context.Context, caller Caller, request signUp, claims store.Claims) (stored.Commit, error) {
	account := *claims.Account
	_, err := s.tryPassword(ctx, caller, guessSubject(account), request.password, account.PasswordHash)
	if err != nil && models.CodeOf(err) != models.CodeInvalidCredentials {
		return stored.Commit{}, err
	}
	if err != nil || claims.Receipt != request.receipt(account) {
		return stored.Commit{}, failure(models.CodeIdempotencyMismatch, "This idempotency key was used with another email or password.")
	}
	if account.Disabled {
		return stored.Commit{}, errDisabled
	}
	// The first request may have failed in its wait for a replica or the backup.
	// Writing the account again gives this one something to wait for.
	return s.unchanged(ctx, asRead(account))
}

// parseSignUp reports all that is wrong at once, except that the email is taken.
// That is told only to a sign-up which has counted against the limit.
func (s *Service) parseSignUp(ctx context.Context, caller Caller, typed Registration) (signUp, error) {
	username, usernameErr := input.Username(typed.Username)
	email, emailErr := input.Email(typed.Email)
	passwordErr := password.Check("password", typed.Password, s.config.PasswordMinLength,
		strings.TrimSpace(typed.Username), strings.TrimSpace(typed.Email))
	request := signUp{username, email, typed.Password, typed.IdempotencyKey}

	// This is a name check. If it is over its limit or fails, the other errors still stand.
	if usernameErr == nil && cmp.Or(emailErr, passwordErr) != nil && s.limitAddress(ctx, caller, "names", s.limits.NameChecks) == nil {
		if claims, _ := s.store.Claims(ctx, username.Key, ""); claims.Account != nil && !request.repeats(claims) {
			usernameErr = &models.FieldError{Field: "username", Reason: models.UsernameTaken}
		}
	}
	return request, models.Invalid(usernameErr, emailErr, passwordErr)
}

// receipt is "<account id>:<key's hash>:<email's hash>", or "" without a key.
// It holds nothing of the password, which the account's own hash can check.
func (r signUp) receipt(account models.Account) string {
	if r.key == "" {
		return ""
	}
	return r.receiptPrefix(account) + stored.Digest(r.email.Key)
}

func (r signUp) receiptPrefix(account models.Account) string {
	return account.ID + ":" + stored.Digest(r.key) + ":"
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
	username, refusal := input.Username(typed)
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
