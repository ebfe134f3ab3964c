package app

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"roster/internal/accounts"
	"roster/internal/testenv"
)

func configOn(t *testing.T, redisURL, dsn string) Config {
	config := Defaults()
	config.DataDir, config.Redis, config.MySQL = t.TempDir(), redisURL, dsn
	config.Argon2Memory, config.Argon2Time = 64, 1
	return config
}

// open returns an instance, and a function that reads its log.
func open(t *testing.T, config Config) (*App, func() string) {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	t.Cleanup(func() { _ = file.Close() })
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	a, err := Open(ctx, config, slog.New(slog.NewTextHandler(file, nil)))
	must(t, err)
	t.Cleanup(a.Close)
	return a, func() string {
		logged, _ := os.ReadFile(file.Name())
		return string(logged)
	}
}

func awaitReady(t *testing.T, a *App) {
	t.Helper()
	testenv.Eventually(t, "the record is ready", func() bool { return a.Store.Ready(t.Context()) == nil })
}

func signUp(t *testing.T, a *App, name string) error {
	_, err := a.Accounts.Register(t.Context(), accounts.Caller{Local: true},
		accounts.Registration{Username: name, Email: name + "@example.com", Password: "granite walrus lantern orbit", IdempotencyKey: name})
	return err
}

func wantNoStart(t *testing.T, config Config, want string) {
	t.Helper()
	a, err := Open(t.Context(), config, slog.New(slog.DiscardHandler))
	if err == nil {
		a.Close()
	}
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("got %v, want %q and no password", err, want)
	}
}

func TestStartOutlivesTroubleOfMySQL(t *testing.T) {
	server := startOwnMySQL(t)
	link := testenv.Proxy(t, server.Addr())
	config := configOn(t, testenv.Redis(t).URL(), dsnAt(link.Addr()))

	// With new stores, only MySQL can say that there is nothing to recover.
	link.Cut()
	first, _ := open(t, config)
	link.Heal()
	awaitReady(t, first)
	first.Close()

	holder, err := server.root.Conn(t.Context())
	must(t, err)
	defer holder.Close()
	run := func(statement string) func() {
		return func() {
			_, err := holder.ExecContext(t.Context(), statement)
			must(t, err)
		}
	}
	for name, trouble := range map[string]struct{ begin, end func() }{
		"down":      {link.Cut, link.Heal},
		"hung":      {link.DropReplies, link.Heal},
		"read-only": {run("SET GLOBAL read_only = 1"), run("SET GLOBAL read_only = 0")},
		"migrating": {run("DO GET_LOCK('roster:roster', 60)"), run("DO RELEASE_LOCK('roster:roster')")},
	} {
		t.Run(name, func(t *testing.T) {
			trouble.begin()
			a, log := open(t, config)
			must(t, signUp(t, a, "while-"+name))
			if !strings.Contains(log(), `level=WARN msg="starting without the backup`) {
				t.Errorf("no warning in:\n%s", log())
			}
			trouble.end()
			testenv.Eventually(t, "the backup has the account", func() bool {
				return server.root.QueryRow("SELECT id FROM roster.accounts WHERE username = ?", "while-"+name).Scan(new(string)) == nil
			})
		})
	}
}

func TestWrongSetUpStopsTheStart(t *testing.T) {
	server, redis := startOwnMySQL(t), testenv.Redis(t)
	dsn := dsnAt(server.Addr())
	for wrong, want := range map[string]string{
		strings.Replace(dsn, "s3cret", "s3cret2", 1): "Access denied",
		"root@tcp(" + server.Addr() + ")/missing":    "Unknown database",
		dsn + "?tls=true":                            "MySQL at " + server.Addr(),
	} {
		wantNoStart(t, configOn(t, redis.URL(), wrong), want)
	}

	server.exec("ALTER USER roster@localhost, roster@'127.0.0.1' ACCOUNT LOCK")
	wantNoStart(t, configOn(t, redis.URL(), dsn), "locked")

	// An outage of MySQL excuses nothing that is wrong with Redis.
	server.Kill()
	client := testenv.RedisClient(t, redis)
	must(t, client.HSet(t.Context(), "{roster}:state", "format", 99).Err())
	wantNoStart(t, configOn(t, redis.URL(), dsn), "upgrade Roster")
}

func TestStoresOfDifferentInstallationsStopTheStart(t *testing.T) {
	var configs [2]Config
	for i := range configs {
		configs[i] = configOn(t, testenv.Redis(t).URL(), testenv.Database(t))
		a, _ := open(t, configs[i])
		awaitReady(t, a)
		a.Close()
	}
	wantNoStart(t, configOn(t, configs[0].Redis, configs[1].MySQL), "different installations")
}

func TestRedisWhoseScriptsMayNotCallINFOIsRefused(t *testing.T) {
	// No script may call AUTH.
	front := startRelay(t, testenv.Redis(t).Addr(), "'INFO'", "'AUTH'")
	wantNoStart(t, configOn(t, "redis://"+front.address, testenv.Database(t)), "scripts may not call INFO")
}

func TestBackupGoesOnWhileProfilesHoldTheirWholePool(t *testing.T) {
	config := configOn(t, testenv.Redis(t).URL(), testenv.Database(t)+"?wait_timeout=3600")
	config.Durability = "backup"
	a, _ := open(t, config)
	awaitReady(t, a)
	pool, err := a.DB.DB()
	must(t, err)
	for range profileConnections {
		held, err := pool.Conn(t.Context())
		must(t, err)
		defer held.Close()
	}
	testenv.Eventually(t, "a sign-up is acknowledged", func() bool { return signUp(t, a, "ann") == nil })
}
