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
	// Invitation is a token, which counts only while sign-up is by invitation.
	Invitation string
	// Terms are those that the form showed, and Next is kept with the verification link.
	Terms stored.Terms
	Next  string
}

func (r Registration) form() stored.SignUp {
	return stored.SignUp{Username: r.Username, Email: r.Email, InvitationID: invitationID(r.Invitation), Terms: r.Terms, Next: r.Next}
}

// signUp is a form that has passed the typing rules.
type signUp struct {
	form            stored.SignUp
	username, email models.Name
	lookAlikes      []stored.ClaimKey
	// key is the idempotency key, or "".
	key string
	// invitation is the id of the one to spend, or "".
	invitation string
	// notAdmitted does not bind a replay, whose first run may have spent the invitation.
	notAdmitted error
}

// wayIn is what differs between a sign-up with a password and one with a passkey.
type wayIn struct {
	// add gives it to the new account, and returns the part of the receipt that
	// tells this request from another with the same key.
	add func(account *stored.Account) (fingerprint string, err error)
	// replay answers a request whose key has already created the account.
	replay func(store.Claims) (stored.Commit, error)
}

// Register creates an account with a password. It fails with CodeInvalid,
// CodeUsernameTaken, CodeEmailTaken, CodeIdempotencyMismatch, CodeRateLimited,
// CodeBusy, CodeUnavailable, or as [Service.Admit] does.
func (s *Service) Register(ctx context.Context, caller Caller, typed Registration) (Proof, error) {
	passwordErr := password.Check("password", typed.Password, s.config.PasswordMinLength,
		strings.TrimSpace(typed.Username), strings.TrimSpace(typed.Email))
	request, err := s.parseSignUp(ctx, caller, typed.form(), typed.IdempotencyKey, passwordErr)
	if err == nil {
		err = s.firstLook(ctx, caller, request)
	}
	if err != nil {
		return Proof{}, err
	}
	// The receipt holds nothing of the password, which the account's own hash can check.
	fingerprint := stored.Digest(request.email.Key)
	account, err := s.create(ctx, caller, request, wayIn{
		add: func(account *stored.Account) (_ string, err error) {
			// Under the lock, any number of racers for a name cost one hash. Racers for
			// an email or for look-alikes hold different locks, so each looks again after
			// its wait for a core.
			account.PasswordHash, err = s.config.Hasher.HashUnless(ctx, typed.Password, func() error {
				found, err := s.obstaclesTo(ctx, request)
				return cmp.Or(err, found.conflict())
			})
			return fingerprint, err
		},
		replay: func(claims store.Claims) (stored.Commit, error) {
			// This tests a password, so it counts as a sign-in attempt.
			account := *claims.Account
			_, err := s.tryPassword(ctx, caller, guessSubject(account), typed.Password, account)
			if models.CodeOf(err) == models.CodeInvalidCredentials || err == nil && claims.Receipt != request.receipt(account, fingerprint) {
				err = errOtherRequest
			}
			if err != nil {
				return stored.Commit{}, err
			}
			return s.writeAgain(ctx, account)
		},
	})
	return Proof{account: account}, err
}

var errOtherRequest = failure(models.CodeIdempotencyMismatch, "This idempotency key was used with another email, password or passkey.")

// firstLook spares most refusals a lock, and a hash or a prompt.
func (s *Service) firstLook(ctx context.Context, caller Caller, request signUp) error {
	found, err := s.obstaclesTo(ctx, request)
	if err != nil || request.repeats(found.Claims) {
		return err
	}
	if request.notAdmitted != nil {
		return request.notAdmitted
	}
	return cmp.Or(s.limitAddress(ctx, caller, "sign-ups", s.limits.SignUps), found.conflict())
}

// create is the part of every sign-up that runs under the name's lock.
func (s *Service) create(ctx context.Context, caller Caller, request signUp, way wayIn) (stored.Account, error) {
	return s.commit(ctx, caller, request.username.Key, request.username.Key, func() (stored.Commit, error) {
		// Whoever held the lock before may have taken the name.
		found, err := s.obstaclesTo(ctx, request)
		if request.repeats(found.Claims) {
			return way.replay(found.Claims)
		}
		if err := cmp.Or(err, request.notAdmitted, found.conflict()); err != nil {
			return stored.Commit{}, err
		}
		account := stored.Account{
			Account: models.NewAccount(request.username, request.email),
			Details: stored.Details{Language: caller.ChosenLanguage, NeverConfirmed: true},
		}
		fingerprint, err := way.add(&account)
		link := mail.New(mail.Verify, account.Account, caller.Language)
		link.Next = request.form.Next
		return stored.Commit{
			After:           account,
			Event:           stored.Event{Type: stored.Created, Particulars: stored.Particulars{Terms: request.form.Terms}},
			Mail:            []stored.Mail{link},
			Receipt:         request.receipt(account.Account, fingerprint),
			IsSignUp:        true,
			SpendInvitation: request.invitation,
		}, err
	})
}

// writeAgain is the commit of a replay. The first request may have failed in its wait
// for a replica or the backup, and this gives the second something to wait for.
func (s *Service) writeAgain(ctx context.Context, account models.Account) (stored.Commit, error) {
	if account.Disabled {
		return stored.Commit{}, errDisabled
	}
	return s.unchanged(ctx, asRead(account))
}

// parseSignUp reports all that is wrong at once, except that the email is taken.
// That is told only to a sign-up which has counted against the limit.
func (s *Service) parseSignUp(ctx context.Context, caller Caller, form stored.SignUp, key string, passwordErr *models.FieldError) (signUp, error) {
	username, usernameErr := input.Username(form.Username)
	email, emailErr := s.parseNewEmail(form.Email)
	request := signUp{form: form, username: username, email: email, lookAlikes: stored.LookAlikes(username), key: key}
	request.invitation, request.notAdmitted = s.admitSignUp(ctx, form)

	// This is a name check. If it is over its limit or fails, the other errors still stand.
	if usernameErr == nil && cmp.Or(emailErr, passwordErr) != nil && s.limitAddress(ctx, caller, "names", s.limits.NameChecks) == nil {
		if found, _ := s.obstaclesTo(ctx, request); !request.repeats(found.Claims) {
			if refusal := found.nameConflict(); refusal != nil {
				usernameErr = &refusal.Fields[0]
			}
		}
	}
	if err := models.Invalid(usernameErr, emailErr, passwordErr); err != nil {
		return signUp{}, cmp.Or(request.notAdmitted, err)
	}
	return request, nil
}

// receipt is "<account id>:<key's hash>:<fingerprint>", or "" without a key.
func (r signUp) receipt(account models.Account, fingerprint string) string {
	if r.key == "" {
		return ""
	}
	return account.ID + ":" + stored.Digest(r.key) + ":" + fingerprint
}

// repeats reports whether a request with the same key created the name's account.
func (r signUp) repeats(claims store.Claims) bool {
	return r.key != "" && claims.Account != nil && strings.HasPrefix(claims.Receipt, r.receipt(*claims.Account, ""))
}
