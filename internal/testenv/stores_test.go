package testenv_test

import (
	"context"
	"database/sql"
	"testing"
	"time"

	"roster/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openSQL(t *testing.T, dsn string) *sql.DB {
	t.Helper()
	db, err := sql.Open("mysql", dsn)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

func TestRedisComesBackWithItsAddressAndFolder(t *testing.T) {
	t.Parallel()
	server := testenv.Redis(t, "--appendonly", "yes", "--appendfsync", "always")
	client := testenv.RedisClient(t, server)
	must(t, client.Set(t.Context(), "name", "ann", 0).Err())

	server.Kill()
	server.Kill()
	must(t, server.Start(t.Context()))

	if got, err := client.Get(t.Context(), "name").Result(); got != "ann" {
		t.Errorf("after the restart: %q, %v", got, err)
	}
	if err := server.Start(t.Context()); err == nil {
		t.Error("a running server was started again")
	}
}

func TestPausedRedisAnswersNothing(t *testing.T) {
	t.Parallel()
	server := testenv.Redis(t)
	client := testenv.RedisClient(t, server)

	server.Pause()
	brief, stop := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer stop()
	if client.Ping(brief).Err() == nil {
		t.Error("a paused server answered")
	}
	server.Resume()
	must(t, client.Ping(t.Context()).Err())
}

func TestDatabasesAreSeparate(t *testing.T) {
	t.Parallel()
	for range 2 {
		_, err := openSQL(t, testenv.Database(t)).Exec("CREATE TABLE names (name TEXT)")
		must(t, err)
	}
}

func TestKilledMySQLKeepsItsCommits(t *testing.T) {
	t.Parallel()
	server := testenv.MySQL(t)
	dsn, err := server.NewDatabase(t.Context())
	must(t, err)
	_, err = openSQL(t, dsn).Exec("CREATE TABLE names AS SELECT 'ann' AS name")
	must(t, err)

	server.Kill()
	must(t, server.Start(t.Context()))

	var name string
	if err := openSQL(t, dsn).QueryRow("SELECT name FROM names").Scan(&name); name != "ann" {
		t.Errorf("after the restart: %q, %v", name, err)
	}
}
