// Package migrations holds the SQL schema, and brings a database up to it.
package migrations

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
	"gorm.io/gorm"
)

//go:embed mysql sqlite
var files embed.FS

// Apply runs the migrations that db lacks. Instances may call it at the same time.
func Apply(ctx context.Context, db *gorm.DB) error {
	pool, err := db.DB()
	if err != nil {
		return err
	}
	scripts, err := fs.Sub(files, db.Name())
	if err != nil {
		return err
	}
	dialect := goose.DialectSQLite3
	if db.Name() == "mysql" {
		dialect = goose.DialectMySQL
		unlock, err := lockSchema(ctx, pool)
		if err != nil {
			return fmt.Errorf("lock the schema: %w", err)
		}
		defer unlock()
	}
	provider, err := goose.NewProvider(dialect, pool, scripts, goose.WithTableName("schema_migrations"))
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate the schema: %w", err)
	}
	return nil
}

// Lock names are server-wide, and at most 64 characters.
const schemaLock = "LEFT(CONCAT('roster:', DATABASE()), 64)"

// lockSchema takes a lock that MySQL frees if its holder dies.
func lockSchema(ctx context.Context, pool *sql.DB) (unlock func(), err error) {
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, err
	}
	for held := false; !held; {
		if err := conn.QueryRowContext(ctx, "SELECT GET_LOCK("+schemaLock+", 1)").Scan(&held); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
	}
	return func() {
		// If this fails the connection is broken, and the lock has gone with it.
		_, _ = conn.ExecContext(context.WithoutCancel(ctx), "DO RELEASE_LOCK("+schemaLock+")")
		_ = conn.Close()
	}, nil
}
