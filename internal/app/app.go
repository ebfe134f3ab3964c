// Package app turns one Config into a running service, and stops it in order.
// It alone knows whether the stores are embedded or real.
package app

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
	"gorm.io/gorm"

	"roster/internal/accounts"
	"roster/internal/admission"
	"roster/internal/brand"
	"roster/internal/desk"
	"roster/internal/embedded"
	"roster/internal/limits"
	"roster/internal/mail"
	"roster/internal/passkeys"
	"roster/internal/password"
	"roster/internal/profiles"
	"roster/internal/totp"
	"roster/locks"
	"roster/store"
	"roster/store/backup"
)

// App is one instance of Roster.
type App struct {
	Accounts *accounts.Service
	Profiles *profiles.Service
	Desk     *desk.Desk
	Store    *store.Store
	Backup   *backup.Backup
	Locks    *locks.Locker
	Hasher   *password.Hasher
	Redis    redis.UniversalClient
	DB       *gorm.DB

	config     Config
	site       site
	support    support
	brand      brand.Brand
	rules      admission.Rules
	passkeys   *passkeys.Site
	secretKeys totp.Keys
	log        *slog.Logger
	backupDB   *gorm.DB
	cache      redis.UniversalClient
	mailer     *mail.Sender
	metrics    *metrics

	redisName, sqlName string
	folder             *embedded.Folder // nil with real servers
	closers            []func()
}

// Open starts an instance that is to serve: it checks and migrates the stores,
// and starts the background work, with any upgrade or recovery. It does not need
// MySQL to be up.
func Open(ctx context.Context, config Config, log *slog.Logger) (*App, error) {
	a, err := connect(ctx, config, log, true)
	if err != nil {
		return nil, err
	}
	if weak := config.hashParams(); weak.MemoryKiB < password.Default.MemoryKiB || weak.Time < password.Default.Time {
		log.Warn("the argon2 settings are weaker than the defaults", "memory", weak.MemoryKiB, "time", weak.Time)
	}
	if a.rules.Warning != "" {
		log.Warn(a.rules.Warning)
	}
	if err := a.prepareToServe(ctx); err != nil {
		a.Close()
		return nil, err
	}
	a.StartBackup()
	// Only a server does these. A command may have been given other settings, or none.
	a.startMail()
	a.startWebhooks()
	a.startPruning()
	a.startExpiry()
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
	if a.support, err = config.parseSupport(); err != nil {
		return nil, err
	}
	if a.rules, err = admission.Load(config.Admission); err != nil {
		return nil, err
	}
	if a.secretKeys, err = totp.ParseKeys(config.SecretKeys...); err != nil {
		return nil, fmt.Errorf("--secret-keys: %w; %s", err, totp.HowToMakeAKey)
	}
	if serving { // a command shows no page and sends no mail
		if a.brand, err = brand.Load(config.Brand, a.site.baseURL); err != nil {
			return nil, err
		}
	}
	if err := a.connectStores(ctx, serving); err != nil {
		return nil, err
	}
	if serving {
		if err := a.loadFactors(); err != nil {
			return nil, err
		}
	}
	if err := a.assemble(); err != nil {
		return nil, err
	}
	if a.OwnsDataFolder() {
		if err := a.fillEmbeddedRedis(ctx); err != nil {
			return nil, err
		}
	}
	return a, nil
}

func (a *App) assemble() (err error) {
	a.mailer, err = mail.NewSender(mail.Config{
		SMTP: a.config.SMTP, From: a.config.MailFrom, Dir: filepath.Join(a.config.DataDir, "mail"), BaseURL: a.site.baseURL, Brand: a.brand,
	}, a.Store.Outbox(), a.log)
	if err != nil {
		return err
	}
	a.Backup = backup.New(a.backupDB, a.Store, a.log)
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
		AwaitReplicas:     a.config.Durability == "replica",
		Hasher:            a.Hasher,
		Limits:            limits.New(a.Redis, a.config.Limits),
		MailQueued:        a.mailer.Wake,
		PasswordMinLength: a.config.PasswordMinLength,
		Rules:             a.rules,
		RenameEvery:       a.support.renameEvery,
		Passkeys:          a.passkeys,
		SecretKeys:        a.secretKeys,
		SiteName:          a.brand.Name(),
		DeleteProfile:     a.Profiles.Delete,
		ObserveLock:       a.metrics.observeLock,
		Log:               a.log,
	})
	a.Desk = a.newDesk()
	return nil
}

// Prepare checks that both stores belong together, and migrates the schema.
func (a *App) Prepare(ctx context.Context) error {
	if err := a.PingBackup(ctx); err != nil {
		return err
	}
	return cannotUseStores(a.Backup.Prepare(ctx))
}

func cannotUseStores(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot use the stores: %w", err)
}

// Restore prepares the stores, and returns once any recovery or refill is done.
func (a *App) Restore(ctx context.Context) error {
	if err := a.Prepare(ctx); err != nil {
		return err
	}
	return a.Backup.Restore(ctx)
}

// AwaitReady returns once accounts can be read, or with ctx's error.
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
