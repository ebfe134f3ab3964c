package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"gorm.io/gorm"

	"roster/internal/embedded"
	"roster/internal/stored"
	"roster/store"
)

const connectWithin = 5 * time.Second

// The embedded Redis loses no replies, but is slow at an import's batch on a
// busy machine. Sending that again would only double its work.
const embeddedRedisOptions = "?read_timeout=30s"

// connectStores sets Redis, Store, DB, backupDB and cache, and checks the Redis.
func (a *App) connectStores(ctx context.Context, serving bool) (err error) {
	redisURL := a.config.Redis
	if a.config.embedded() {
		redisURL, err = a.openEmbedded(ctx, serving)
	} else {
		err = a.openMySQL()
	}
	if err != nil {
		return err
	}

	var address string
	if a.Redis, address, err = openRedis("--redis", a.config.RedisMode, redisURL); err != nil {
		return err
	}
	a.closeLast(a.Redis)
	a.Store = store.New(a.Redis, a.config.Durability == "replica")
	a.Store.ExpectReplicas(a.config.Replicas)
	if err := a.Store.BatchReads(); err != nil {
		return err
	}
	a.redisName, a.cache = "Redis at "+address, a.Redis

	if a.config.CacheRedis != "" {
		if a.cache, address, err = openRedis("--cache-redis", "single", a.config.CacheRedis); err != nil {
			return err
		}
		a.closeLast(a.cache)
		if serving {
			a.checkCache(ctx, address)
		}
	}
	if a.config.embedded() {
		return nil
	}
	return a.checkRedis(ctx, serving)
}

func (a *App) openMySQL() error {
	connector, database, err := mysqlConnector(a.config.MySQL)
	if err != nil {
		return err
	}
	a.sqlName = "MySQL at " + database
	if a.DB, err = a.openPool(mysqlPool(connector, profileConnections)); err != nil {
		return err
	}
	a.backupDB, err = a.openPool(mysqlPool(connector, backupConnections))
	return err
}

func (a *App) openEmbedded(ctx context.Context, serving bool) (redisURL string, err error) {
	folder, err := embedded.OpenFolder(ctx, a.config.DataDir, serving, a.log)
	if err != nil {
		return "", err
	}
	a.onClose(folder.Close)
	a.sqlName, a.folder = "SQLite in "+a.config.dataPath(), folder
	dialector, err := embedded.SQLite(a.config.DataDir)
	if err != nil {
		return "", err
	}
	a.DB, err = a.openPool(dialector)
	a.backupDB = a.DB // this pool has no limit, so it can be shared
	return folder.RedisURL + embeddedRedisOptions, err
}

func (a *App) openPool(dialector gorm.Dialector) (*gorm.DB, error) {
	db, err := openGORM(dialector)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", a.sqlName, err)
	}
	pool, err := db.DB()
	if err != nil {
		return nil, err
	}
	a.closeLast(pool)
	return db, nil
}

// fillEmbeddedRedis restores the accounts, and then what the last clean stop kept
// beside them. It sees to it that this stop keeps the same.
func (a *App) fillEmbeddedRedis(ctx context.Context) error {
	if err := a.Restore(ctx); err != nil {
		return err
	}
	if err := a.folder.LoadKeys(); err != nil {
		return err
	}
	a.onClose(func() {
		if err := a.folder.SaveKeys(stored.OnlyInRedis); err != nil {
			a.log.Error("sessions, links and waiting mail could not be kept for the next start", "error", err)
		}
	})
	return nil
}

func (a *App) checkRedis(ctx context.Context, serving bool) error {
	ctx, cancel := context.WithTimeout(ctx, connectWithin)
	defer cancel()
	warnings, err := a.Store.CheckServer(ctx)
	if err != nil {
		return cannotUse(a.redisName, err)
	}
	if serving {
		for _, warning := range warnings {
			a.log.Warn(a.redisName + ": " + warning)
		}
	}
	return nil
}

// checkCache only warns, because profiles can be read without their cache.
func (a *App) checkCache(ctx context.Context, address string) {
	if err := a.cache.Ping(ctx).Err(); err != nil {
		a.log.Warn("cannot use the cache Redis at "+address+", so profiles are read from the database", "error", err)
	}
}

// PingBackup returns an error that names the SQL database, if that does not answer.
func (a *App) PingBackup(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, connectWithin)
	defer cancel()
	if err := a.backupDB.WithContext(ctx).Exec("SELECT 1").Error; err != nil {
		return cannotUse(a.sqlName, err)
	}
	return nil
}

func cannotUse(server string, err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("cannot use %s: it did not answer in time; check its address, and whether it expects TLS", server)
	}
	return fmt.Errorf("cannot use %s: %w", server, err)
}

// Mode says in words which stores are in use.
func (a *App) Mode() string {
	if a.config.embedded() {
		return "embedded (in-process Redis, and " + a.sqlName + "); for real servers, give --redis and --mysql"
	}
	return fmt.Sprintf("%s (%s) and %s, durability %s", a.redisName, a.config.RedisMode, a.sqlName, a.config.Durability)
}

// closeLast closes a connection at the end, when nothing can be done about a failure.
func (a *App) closeLast(connection io.Closer) {
	a.onClose(func() { _ = connection.Close() })
}
