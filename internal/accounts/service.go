// Package accounts holds the use cases. Forms, the JSON API and the command line
// all go through it. Its errors are *models.Error.
package accounts

import (
	"context"
	"log/slog"
	"net/netip"
	"time"

	"roster/internal/admission"
	"roster/internal/limits"
	"roster/internal/passkeys"
	"roster/internal/password"
	"roster/internal/stored"
	"roster/internal/totp"
	"roster/locks"
	"roster/models"
	"roster/store"
)

// Backup is the copy of the record in MySQL.
type Backup interface {
	AwaitChanges(ctx context.Context, changes ...stored.Position) error
	Refusal() stored.Refusal
	Settle(ctx context.Context) error
	EachDocument(ctx context.Context, each func([]stored.Account) error) error
	EachUnverified(ctx context.Context, before time.Time, each func([]stored.Account) error) error
}

// Config is what a Service works with. Rules, Passkeys and SecretKeys may be zero.
type Config struct {
	Store  *store.Store
	Locks  *locks.Locker
	Backup Backup
	// AwaitBackup makes every write wait until the backup has it.
	AwaitBackup bool
	// AwaitReplicas makes every write wait until all replicas have it, or else the backup.
	AwaitReplicas bool
	Hasher        *password.Hasher
	Limits        *limits.Limiter
	// MailQueued is called when the outbox has new mail, so that it goes out at once.
	MailQueued        func()
	PasswordMinLength int
	Rules             admission.Rules
	// RenameEvery is how often users may change their own name. Zero means never.
	RenameEvery time.Duration
	// Passkeys is nil if they cannot work at the site's address.
	Passkeys *passkeys.Site
	// SecretKeys is empty if authenticator apps are not offered. SiteName labels an app's entry.
	SecretKeys totp.Keys
	SiteName   string
	// DeleteProfile is called once an account is gone.
	DeleteProfile func(ctx context.Context, accountID string) error
	ObserveLock   func(outcome LockOutcome, waited time.Duration)
	Log           *slog.Logger
}

// Service runs the use cases.
type Service struct {
	config     Config
	store      *store.Store
	links      stored.MailLinks
	challenges stored.Challenges
	limits     *limits.Limiter
	imports    importProgress
}

// New returns a Service.
func New(config Config) *Service {
	return &Service{config: config, store: config.Store, links: config.Store.MailLinks(), challenges: config.Store.Challenges(), limits: config.Limits}
}

// Ready returns nil if accounts can be read now, and says why writes would fail, if they would.
func (s *Service) Ready(ctx context.Context) (stored.Refusal, error) {
	state, err := s.store.State(ctx, stored.Progress{})
	if err == nil && !state.Ready {
		// A read gives the exact error, and makes the client leave a demoted server.
		err = s.store.Ready(ctx)
	}
	if err != nil {
		return "", err
	}
	if state.Refusal == "" && s.WritesNeedBackup(state) {
		return s.config.Backup.Refusal(), nil
	}
	return state.Refusal, nil
}

// WritesNeedBackup reports whether writes wait for the backup, in a state of Redis.
func (s *Service) WritesNeedBackup(state stored.State) bool {
	return s.config.AwaitBackup || s.config.AwaitReplicas && !state.Replicates()
}

// PasswordMinLength is the fewest characters that a new password may have.
func (s *Service) PasswordMinLength() int { return s.config.PasswordMinLength }

// Rules says who may have an account.
func (s *Service) Rules() admission.Rules { return s.config.Rules }

// Caller is where a request comes from.
type Caller struct {
	Address netip.Addr
	// Local marks a direct loopback client, which has no per-address limit.
	Local     bool
	UserAgent string
	// Language is that of any mail: "en" or "zh-CN".
	Language string
	// ChosenLanguage is set if the user has picked one on the pages.
	ChosenLanguage string
	// SharesToken is set if a new session's token goes in a cookie that subdomains see.
	SharesToken bool

	// actor is empty for a user.
	actor  stored.Actor
	reason string
}

var upkeep = Caller{actor: stored.ByRoster}

// address returns "" if the caller has none.
func (c Caller) address() string {
	if !c.Address.IsValid() {
		return ""
	}
	return c.Address.String()
}

func (s *Service) limitAddress(ctx context.Context, caller Caller, kind string, rate limits.Rate) error {
	if caller.Local {
		return nil
	}
	return s.limits.Allow(ctx, kind, rate, limits.Network(caller.Address))
}

// document returns all that is stored of the account with a canonical name, or nil.
func (s *Service) document(ctx context.Context, name string) (*stored.Account, error) {
	found, err := s.store.Documents(ctx, name)
	if err != nil {
		return nil, err
	}
	return found[0], nil
}

// accountByEmail returns all that is stored of the account with a canonical email, or nil.
func (s *Service) accountByEmail(ctx context.Context, email string) (*stored.Account, error) {
	return s.holder(ctx, stored.EmailClaim.Of(email))
}

// accountByID returns all that is stored of the account with an id, or nil.
func (s *Service) accountByID(ctx context.Context, id string) (*stored.Account, error) {
	return s.holder(ctx, stored.IDClaim.Of(id))
}

func (s *Service) holder(ctx context.Context, claim stored.ClaimKey) (*stored.Account, error) {
	found, err := s.store.Holders(ctx, claim)
	if err != nil {
		return nil, err
	}
	return found[0], nil
}

func failure(code models.Code, detail string) error {
	return &models.Error{Code: code, Detail: detail}
}

func refuseField(code models.Code, field string, reason models.Reason) *models.Error {
	refusal := models.FieldError{Field: field, Reason: reason}
	return &models.Error{Code: code, Detail: refusal.Detail(), Fields: []models.FieldError{refusal}}
}
