package migrations_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/libtnb/sqlite"
	"gorm.io/driver/mysql"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"roster/internal/testenv"
	"roster/migrations"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dialector gorm.Dialector) *gorm.DB {
	t.Helper()
	db, err := gorm.Open(dialector, &gorm.Config{Logger: logger.Discard})
	must(t, err)
	t.Cleanup(func() { must(t, pool(t, db).Close()) })
	return db
}

func pool(t *testing.T, db *gorm.DB) *sql.DB {
	t.Helper()
	pool, err := db.DB()
	must(t, err)
	return pool
}

func openSQLite(t *testing.T) *gorm.DB {
	return open(t, sqlite.Open(filepath.Join(t.TempDir(), "roster.db")))
}

func openMySQL(t *testing.T, dsn string) *gorm.DB {
	return open(t, mysql.Open(dsn+"?parseTime=true"))
}

func onEachDatabase(t *testing.T, test func(*testing.T, *gorm.DB)) {
	t.Run("sqlite", func(t *testing.T) { test(t, openSQLite(t)) })
	t.Run("mysql", func(t *testing.T) { test(t, openMySQL(t, testenv.Database(t))) })
}

func wantRows(t *testing.T, db *gorm.DB, want int64, table, where string) {
	t.Helper()
	var got int64
	must(t, db.Table(table).Where(where).Count(&got).Error)
	if got != want {
		t.Errorf("%s has %d rows where %s, want %d", table, got, where, want)
	}
}

func TestApplyAgainKeepsTheData(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, db *gorm.DB) {
		must(t, migrations.Apply(t.Context(), db))
		must(t, db.Exec("UPDATE control SET epoch = 7").Error)
		must(t, migrations.Apply(t.Context(), db))
		wantRows(t, db, 1, "control", "id = 1 AND format = 1 AND epoch = 7")
	})
}

func TestInstancesStartTogether(t *testing.T) {
	dsn := testenv.Database(t)
	start := make(chan struct{})
	var instances sync.WaitGroup
	for range 8 {
		db := openMySQL(t, dsn)
		instances.Go(func() {
			<-start
			if err := migrations.Apply(t.Context(), db); err != nil {
				t.Error(err)
			}
		})
	}
	close(start)
	instances.Wait()

	db := openMySQL(t, dsn)
	wantRows(t, db, 1, "schema_migrations", "version_id = 1")
	wantRows(t, db, 1, "control", "id = 1")
}

func TestApplyWaitsForAnotherInstanceUntilItDies(t *testing.T) {
	dsn := testenv.Database(t)
	db, other := openMySQL(t, dsn), openMySQL(t, dsn)
	must(t, other.Exec("DO GET_LOCK(CONCAT('roster:', DATABASE()), 0)").Error)

	brief, stop := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer stop()
	if err := migrations.Apply(brief, db); !errors.Is(err, context.DeadlineExceeded) || db.Migrator().HasTable("accounts") {
		t.Errorf("it did not wait: %v", err)
	}
	must(t, migrations.Apply(t.Context(), openMySQL(t, testenv.Database(t)))) // Other databases are not held up.

	must(t, pool(t, other).Close())
	must(t, migrations.Apply(t.Context(), db))
}

// MySQL cannot roll a migration back, so a crash leaves half of one.
func TestInterruptedMigrationIsFinished(t *testing.T) {
	db := openMySQL(t, testenv.Database(t))
	must(t, migrations.Apply(t.Context(), db))
	must(t, db.Exec("DELETE FROM schema_migrations WHERE version_id > 0").Error)
	must(t, db.Exec("DROP TABLE profiles, control").Error)

	must(t, migrations.Apply(t.Context(), db))
	wantRows(t, db, 0, "profiles", "TRUE")
	wantRows(t, db, 1, "control", "TRUE")

	must(t, db.Exec("DELETE FROM schema_migrations WHERE version_id > 1").Error)
	must(t, migrations.Apply(t.Context(), db))
	wantRows(t, db, 1, "control", "applied_id = ''")
}

func TestOnlyTheIDIsUniqueAndTextIsComparedAsBytes(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, db *gorm.DB) {
		must(t, migrations.Apply(t.Context(), db))
		insert := func(id, name string) error {
			return db.Exec(`INSERT INTO accounts (id, username, username_key, email, email_key, email_verified,
				disabled, password_hash, stamp, deleted, version_epoch, version_counter)
				VALUES (?, ?, ?, 'a@example.com', 'a@example.com', FALSE, FALSE, '', '', FALSE, 1, 1)`, id, name, name).Error
		}
		must(t, insert("a", "rene"))
		must(t, insert("A", "rene"))
		must(t, insert("b", "rené"))
		must(t, insert("c", strings.Repeat("𠮷", 32)))
		if insert("a", "other") == nil {
			t.Error("an id was used twice")
		}
		wantRows(t, db, 2, "accounts", "username_key = 'rene'")
	})
}

func TestBothDialectsHaveTheSameColumns(t *testing.T) {
	embedded, server := openSQLite(t), openMySQL(t, testenv.Database(t))
	must(t, migrations.Apply(t.Context(), embedded))
	must(t, migrations.Apply(t.Context(), server))
	columns := func(db *gorm.DB, table string) []string {
		rows, err := db.Table(table).Rows()
		must(t, err)
		defer rows.Close()
		names, err := rows.Columns()
		must(t, err)
		return names
	}
	for _, table := range []string{"accounts", "events", "profiles", "control", "webhook"} {
		if a, b := columns(embedded, table), columns(server, table); !slices.Equal(a, b) {
			t.Errorf("%s: SQLite has %v, and MySQL %v", table, a, b)
		}
	}
}

// A client that has gone may leave its ALTER TABLE running. Were the lock held by
// another connection, the next start would begin the same statement beside it.
func TestTheConnectionThatAltersHoldsTheLock(t *testing.T) {
	dsn := testenv.Database(t)
	db := openMySQL(t, dsn)
	must(t, migrations.Apply(t.Context(), db))
	must(t, db.Exec("DELETE FROM schema_migrations WHERE version_id > 1").Error)
	must(t, db.Exec("ALTER TABLE accounts DROP KEY accounts_by_name, DROP KEY accounts_by_email, DROP KEY accounts_by_age").Error)
	reader := db.Begin() // its read keeps the ALTER waiting
	defer reader.Rollback()
	must(t, reader.Exec("SELECT COUNT(*) FROM accounts").Error)

	done := make(chan error, 1)
	other := openMySQL(t, dsn)
	go func() { done <- migrations.Apply(t.Context(), other) }()
	var altering, holder int64
	testenv.Eventually(t, "the ALTER waits", func() bool {
		must(t, db.Raw("SELECT id FROM information_schema.processlist WHERE db = DATABASE() AND info LIKE 'ALTER TABLE%'").Scan(&altering).Error)
		return altering != 0
	})
	must(t, db.Raw("SELECT IS_USED_LOCK(CONCAT('roster:', DATABASE()))").Scan(&holder).Error)
	if holder != altering {
		t.Errorf("connection %d alters, and %d holds the lock", altering, holder)
	}

	// To the client, a timeout looks the same as this.
	must(t, db.Exec(fmt.Sprint("KILL ", altering)).Error)
	must(t, reader.Rollback().Error)
	must(t, <-done)
	wantRows(t, db, 2, "information_schema.statistics", "table_schema = DATABASE() AND seq_in_index = 1 AND index_name IN ('accounts_by_name', 'accounts_by_email')")
}
