// Package stack assembles Roster's own parts on throwaway stores, with the
// handles that it takes to break them. It reads no flag and no variable.
package stack

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"roster/internal/accounts"
	"roster/internal/embedded"
	"roster/internal/limits"
	"roster/internal/password"
	"roster/internal/profiles"
	"roster/locks"
	"roster/store"
	"roster/store/backup"
)

// LockTimeout is the default of --lock-timeout.
const LockTimeout = 5 * time.Second

// Config says what to assemble. Only Dir is required.
type Config struct {
	// Dir holds the backup. A stack that is opened on it later finds the same rows.
	Dir string
	// RedisAddr is a server that the caller has started, or "" for one in this process.
	RedisAddr string
	// AwaitReplica and AwaitBackup are the durability levels above "redis".
	AwaitReplica, AwaitBackup bool
	// Hash is next to free unless it is set.
	Hash        password.Params
	LockTimeout time.Duration
	Log         *slog.Logger
}

// Stack is one record and its backup.
type Stack struct {
	// Embedded is nil if Config.RedisAddr was given.
	Embedded *embedded.Redis
	Redis    *redis.Client
	Store    *store.Store
	Backup   *backup.Backup
	Profiles *profiles.Service
	Hasher   *password.Hasher
	// SQL reads the backup's rows, even while it is down.
	SQL *sql.DB
	// BackupDown makes everything that Backup asks of the database fail.
	BackupDown atomic.Bool

	config  Config
	closers []func()
}

// Open returns a stack whose record is ready. Nothing is copied to the backup
// before [Stack.StartWorker], except by calls of Backup.
func Open(ctx context.Context, config Config) (*Stack, error) {
	config.Hash = cmp.Or(config.Hash, password.Params{MemoryKiB: 64, Time: 1})
	config.LockTimeout = cmp.Or(config.LockTimeout, LockTimeout)
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	s := &Stack{config: config, Hasher: password.NewHasher(config.Hash)}
	if err := s.open(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Stack) open(ctx context.Context) error {
	if err := s.openRedis(); err != nil {
		return err
	}
	db, err := s.openSQL()
	if err != nil {
		return err
	}
	s.Store = store.New(s.Redis, s.config.AwaitReplica)
	s.Backup = backup.New(db, s.Store, s.config.Log)
	s.Profiles = profiles.New(db, s.Redis, s.config.Log)
	s.onClose(s.Profiles.Close)
	return s.Backup.Restore(ctx)
}

func (s *Stack) openRedis() (err error) {
	url := "redis://" + s.config.RedisAddr
	if s.config.RedisAddr == "" {
		if s.Embedded, err = embedded.StartRedis(); err != nil {
			return err
		}
		s.onClose(s.Embedded.Close)
		url = s.Embedded.URL()
	}
	if s.Redis, err = Dial(url); err != nil {
		return err
	}
	s.onClose(func() { _ = s.Redis.Close() })
	return nil
}

func (s *Stack) openSQL() (*gorm.DB, error) {
	if err := os.MkdirAll(s.config.Dir, 0o700); err != nil {
		return nil, err
	}
	dialector, err := embedded.SQLite(s.config.Dir)
	if err != nil {
		return nil, err
	}
	db, err := gorm.Open(dialector, &gorm.Config{Logger: logger.Discard, SkipDefaultTransaction: true})
	if err != nil {
		return nil, err
	}
	if s.SQL, err = db.DB(); err != nil {
		return nil, err
	}
	s.onClose(func() { _ = s.SQL.Close() })
	// Every batch and every recovery starts by reading the control row.
	return db, db.Callback().Query().Before("gorm:query").Register("outage", func(query *gorm.DB) {
		if query.Statement.Table == "control" && s.BackupDown.Load() {
			_ = query.AddError(errors.New("the database is paused"))
		}
	})
}

// NewInstance returns one more Roster on these stores, with a local lock of its
// own. Its mail stays in the outbox, and it has no rate limits.
func (s *Stack) NewInstance() *accounts.Service {
	return accounts.New(accounts.Config{
		Store:             s.Store,
		Locks:             s.NewLocker(),
		Backup:            s.Backup,
		AwaitBackup:       s.config.AwaitBackup,
		AwaitReplicas:     s.config.AwaitReplica,
		Hasher:            s.Hasher,
		Limits:            limits.New(s.Redis, limits.Config{}),
		MailQueued:        func() {},
		PasswordMinLength: 15,
		DeleteProfile:     s.Profiles.Delete,
		ObserveLock:       func(accounts.LockOutcome, time.Duration) {},
		Log:               s.config.Log,
	})
}

// NewLocker returns the locks as one more process would see them.
func (s *Stack) NewLocker() *locks.Locker {
	return locks.New(s.Redis, store.LockPrefix, s.config.LockTimeout)
}

// StartWorker runs write-behind and recovery until Close.
func (s *Stack) StartWorker() {
	ctx, stop := context.WithCancel(context.Background())
	var worker sync.WaitGroup
	worker.Go(func() { s.Backup.Run(ctx) })
	s.onClose(func() {
		stop()
		worker.Wait()
	})
}

func (s *Stack) onClose(closer func()) { s.closers = append(s.closers, closer) }

// Close stops everything without draining the backlog. An embedded Redis's data is gone.
func (s *Stack) Close() {
	for _, closer := range slices.Backward(s.closers) {
		closer()
	}
	s.closers = nil
}
