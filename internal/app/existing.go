package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/go-sql-driver/mysql"

	"roster/internal/embedded"
	"roster/internal/stored"
)

const onlyTheseCreate = "only `roster serve` and `roster import` create one"

// ConnectExisting is [Connect] for a command that must not create an installation.
// A job that has lost its settings would otherwise report on empty stores, with no error.
func ConnectExisting(ctx context.Context, config Config, log *slog.Logger) (*App, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(config.DataDir, embedded.DatabaseFile)); config.embedded() && errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no installation in %s: give its --data-dir, or --redis and --mysql; %s", config.dataPath(), onlyTheseCreate)
	}
	a, err := Connect(ctx, config, log)
	if err == nil && !config.embedded() && a.storesAreNew(ctx) {
		a.Close()
		return nil, fmt.Errorf("there is no installation in %s and %s: check --redis and --mysql; %s", a.redisName, a.sqlName, onlyTheseCreate)
	}
	return a, err
}

// noSuchTable is MySQL's error number for that.
const noSuchTable = 1146

// storesAreNew needs proof from both. After any other failure, the command meets that itself.
func (a *App) storesAreNew(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, connectWithin)
	defer cancel()
	if redis, err := a.Store.State(ctx, stored.Progress{}); err != nil || redis.Installation != "" {
		return false
	}
	var installation string
	err := a.backupDB.WithContext(ctx).Raw("SELECT installation FROM control").Scan(&installation).Error
	return err == nil && installation == "" || errors.Is(err, &mysql.MySQLError{Number: noSuchTable})
}

// dataPath is in full, since a job's working folder is often not the one that its author expects.
func (c Config) dataPath() string {
	if path, err := filepath.Abs(c.DataDir); err == nil {
		return path
	}
	return c.DataDir
}

// OwnsDataFolder reports whether this process runs the embedded Redis, and so keeps others out.
func (a *App) OwnsDataFolder() bool { return a.folder != nil && a.folder.Owned() }
