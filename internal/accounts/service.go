// Package accounts holds the use cases. Forms, the JSON API and the command line
// all go through it. Its errors are *models.Error.
package accounts

import (
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"sync"
	"time"

	"roster/internal/limits"
	"roster/internal/mail"
	"roster/internal/password"
	"roster/locks"
	"roster/models"
	"roster/store"
)

// backupWait bounds how long an answer waits for the backup.
const backupWait = 3 * time.Second

// Backup is the copy of the record in MySQL.
type Backup interface {
	Await(ctx context.Context, version models.Version) error
	Settle(ctx context.Context) error
	Each(ctx context.Context, each func([]models.Account) error) error
}

// LockOutcome is how a wait for a lock ended.
type LockOutcome string

// The outcomes that Config.ObserveLock is given.
const (
	LockAcquired LockOutcome = "acquired"
	LockTookOver LockOutcome = "took_over"
	LockTimedOut LockOutcome = "timed_out"
)

// Config is what a Service works with. Every field is required.
type Config struct {
	Store  *store.Store
	Locks  *locks.Locker
	Backup Backup
	// AwaitBackup makes every write wait until the backup has it.
	AwaitBackup bool
	Hasher      *password.Hasher
	Limits      *limits.Limiter
	// Post hands a letter over for sending.
	Post func(mail.Letter)
	// BaseURL starts the links in mail. It has no final slash.
	BaseURL           string
	PasswordMinLength int
	// DeleteProfile is called once an account is gone.
	DeleteProfile func(ctx context.Context, accountID string) error
	ObserveLock   func(outcome LockOutcome, waited time.Duration)
	Log           *slog.Logger
}

// Service runs the use cases.
type Service struct {
	config     Config
	store      *store.Store
	limits     *limits.Limiter
	background sync.WaitGroup
	imports    importProgress
}

// New returns a Service. Close it once its callers have stopped.
func New(config Config) *Service {
	return &Service{config: config, store: config.Store, limits: config.Limits}
}

// Close waits for the letters that are still being prepared.
func (s *Service) Close() { s.background.Wait() }

// Ready returns nil if a sign-up could be taken now.
func (s *Service) Ready(ctx context.Context) error { return s.store.Ready(ctx) }

// PasswordMinLength is the fewest characters that a new password may have.
func (s *Service) PasswordMinLength() int { return s.config.PasswordMinLength }

// Caller is where a request comes from.
type Caller struct {
	Address netip.Addr
	// Local marks a direct loopback client, which has no per-address limit.
	Local     bool
	UserAgent string
	// Language is that of any mail: "en" or "zh-CN".
	Language string
}

func (s *Service) limitAddress(ctx context.Context, caller Caller, kind string, rate limits.Rate) error {
	if caller.Local {
		return nil
	}
	return s.limits.Allow(ctx, kind, rate, limits.Network(caller.Address))
}

// write runs change under a name's lock, and then waits for as long as the
// durability level asks.
func (s *Service) write(ctx context.Context, name string, change func(*locks.Lock) (models.Version, error)) error {
	version, err := s.underLock(ctx, name, change)
	if err != nil || !s.config.AwaitBackup {
		return err
	}
	// Other writers may be sharing the batch, so the caller's leaving must not end it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), backupWait)
	defer cancel()
	return s.config.Backup.Await(ctx, version)
}

func (s *Service) underLock(ctx context.Context, name string, change func(*locks.Lock) (models.Version, error)) (models.Version, error) {
	start := time.Now()
	lock, err := s.config.Locks.TryLock4Reg(ctx, name)
	switch {
	case errors.Is(err, locks.ErrTimeout):
		s.config.ObserveLock(LockTimedOut, time.Since(start))
		return models.Version{}, models.Busy(err)
	case err != nil:
		return models.Version{}, models.Unavailable(err)
	case lock.TookOver:
		s.config.ObserveLock(LockTookOver, time.Since(start))
	default:
		s.config.ObserveLock(LockAcquired, time.Since(start))
	}
	// A lock that cannot be released times out.
	defer func() { _ = s.config.Locks.Unlock4Reg(ctx, lock) }()
	return change(lock)
}

// account returns the account with a canonical name, or nil.
func (s *Service) account(ctx context.Context, name string) (*models.Account, error) {
	found, err := s.store.Accounts(ctx, name)
	if err != nil {
		return nil, err
	}
	return found[0], nil
}

// accountByEmail returns the account with a canonical email, or nil.
func (s *Service) accountByEmail(ctx context.Context, email string) (*models.Account, error) {
	owners, err := s.store.EmailOwners(ctx, email)
	if err != nil {
		return nil, err
	}
	// The second read is made even for nobody, so that both cases take as long.
	account, err := s.account(ctx, owners[0])
	if account == nil || account.EmailKey != email {
		return nil, err
	}
	return account, nil
}

func failure(code models.Code, detail string) error {
	return &models.Error{Code: code, Detail: detail}
}
