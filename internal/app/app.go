// Package app turns one Config into a running service, and stops it in order.
// It alone knows whether the stores are embedded or real.
package app

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"gorm.io/gorm"

	"roster/internal/accounts"
	"roster/internal/limits"
	"roster/internal/mail"
	"roster/internal/password"
	"roster/internal/profiles"
	"roster/locks"
	"roster/store"
	"roster/store/backup"
)

// At the end, the backlog and the queued mail each get this long to drain.
const drainWithin = 5 * time.Second

// App is one instance of Roster.
type App struct {
	Accounts *accounts.Service
	Profiles *profiles.Service
	Store    *store.Store
	Backup   *backup.Backup
	Locks    *locks.Locker
	Hasher   *password.Hasher
	Redis    redis.UniversalClient
	DB       *gorm.DB

	config  Config
	site    site
	log     *slog.Logger
	cache   redis.UniversalClient
	outbox  *mail.Outbox
	metrics *metrics

	redisName, sqlName string
	startedEmpty       bool
	closers            []func()
}

// Open starts an instance that is to serve: it checks and migrates the stores,
// and starts write-behind and any recovery.
func Open(ctx context.Context, config Config, log *slog.Logger) (*App, error) {
	a, err := connect(ctx, config, log, true)
	if err != nil {
		return nil, err
	}
	if weak := config.hashParams(); weak.MemoryKiB < password.Default.MemoryKiB || weak.Time < password.Default.Time {
		log.Warn("the argon2 settings are weaker than the defaults", "memory", weak.MemoryKiB, "time", weak.Time)
	}
	if err := a.Prepare(ctx); err != nil {
		a.Close()
		return nil, err
	}
	a.StartBackup()
	return a, nil
}

// Connect opens the stores for a command. It changes nothing in real ones, and
// does not need MySQL to be up.
func Connect(ctx context.Context, config Config, log *slog.Logger) (*App, error) {
	return connect(ctx, config, log, false)
}

func connect(ctx context.Context, config Config, log *slog.Logger, serving bool) (_ *App, err error) {
	a := &App{config: config, log: log}
	defer func() {
		if err != nil {
			a.Close()
		}
	}()
	if err := config.check(); err != nil {
		return nil, err
	}
	if a.site, err = config.parseSite(); err != nil {
		return nil, err
	}
	if err := a.connectStores(ctx, serving); err != nil {
		return nil, err
	}
	if err := a.assemble(); err != nil {
		return nil, err
	}
	if a.startedEmpty {
		if err := a.Restore(ctx); err != nil {
			return nil, err
		}
	}
	return a, nil
}

func (a *App) assemble() (err error) {
	a.outbox, err = mail.NewOutbox(mail.Config{SMTP: a.config.SMTP, From: a.config.MailFrom, Dir: filepath.Join(a.config.DataDir, "mail")}, a.log)
	if err != nil {
		return err
	}
	a.onClose(func() {
		ctx, cancel := context.WithTimeout(context.Background(), drainWithin)
		defer cancel()
		a.outbox.Close(ctx)
	})

	a.Backup = backup.New(a.DB, a.Store, a.log)
	a.Locks = locks.New(a.Redis, store.LockPrefix, a.config.LockTimeout)
	a.Hasher = password.NewHasher(a.config.hashParams())
	a.Profiles = profiles.New(a.DB, a.cache, a.log)
	a.onClose(a.Profiles.Close)
	a.metrics = newMetrics(a)
	a.Accounts = accounts.New(accounts.Config{
		Store:             a.Store,
		Locks:             a.Locks,
		Backup:            a.Backup,
		AwaitBackup:       a.config.embedded() || a.config.Durability == "backup",
		Hasher:            a.Hasher,
		Limits:            limits.New(a.Redis, a.config.Limits),
		Post:              a.outbox.Post,
		BaseURL:           a.site.baseURL.String(),
		PasswordMinLength: a.config.PasswordMinLength,
		DeleteProfile:     a.Profiles.Delete,
		ObserveLock:       a.metrics.observeLock,
		Log:               a.log,
	})
	a.onClose(a.Accounts.Close)
	return nil
}

// Prepare checks that both stores belong together, and migrates the schema.
func (a *App) Prepare(ctx context.Context) error {
	if err := a.PingBackup(ctx); err != nil {
		return err
	}
	if err := a.Backup.Prepare(ctx); err != nil {
		return fmt.Errorf("cannot use the stores: %w", err)
	}
	return nil
}

// Restore prepares the stores, and returns once any recovery is done.
func (a *App) Restore(ctx context.Context) error {
	if err := a.Prepare(ctx); err != nil {
		return err
	}
	return a.Backup.Restore(ctx)
}

// StartBackup runs write-behind and recovery until Close, which drains the backlog.
func (a *App) StartBackup() {
	ctx, stop := context.WithCancel(context.Background())
	var worker sync.WaitGroup
	worker.Go(func() { a.Backup.Run(ctx) })
	a.onClose(func() {
		stop()
		worker.Wait()
		ctx, cancel := context.WithTimeout(context.Background(), drainWithin)
		defer cancel()
		if err := a.Backup.Settle(ctx); err != nil {
			a.log.Warn("any backlog stays in Redis, for the next instance to copy", "error", err)
		}
	})
}

// AwaitReady returns once a sign-up could be taken, or with ctx's error.
func (a *App) AwaitReady(ctx context.Context) error {
	for a.Store.Ready(ctx) != nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

// BaseURL is the address at which people reach this instance.
func (a *App) BaseURL() string { return a.site.baseURL.String() }

func (a *App) onClose(closer func()) { a.closers = append(a.closers, closer) }

// Close stops everything, last started first. Requests must have ended.
func (a *App) Close() {
	for _, closer := range slices.Backward(a.closers) {
		closer()
	}
	a.closers = nil
}
