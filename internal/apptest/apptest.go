// Package apptest starts whole instances of Roster for tests.
package apptest

import (
	"context"
	"log/slog"
	"net/netip"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"roster/internal/accounts"
	"roster/internal/app"
	"roster/internal/stored"
	"roster/internal/testenv"
	"roster/internal/totp"
	"roster/internal/transfer"
)

// Embedded returns the default configuration on a new data folder and a free
// port, with hashes made cheap.
func Embedded(t testing.TB) app.Config {
	config := app.Defaults()
	config.Listen = "127.0.0.1:0"
	config.DataDir = t.TempDir()
	config.Argon2Memory, config.Argon2Time = 64, 1
	return config
}

// Real is Embedded on a Redis and a database of the test's own. Start it twice
// for two instances.
func Real(t testing.TB) app.Config {
	config := Embedded(t)
	config.Redis, config.MySQL = testenv.Redis(t).URL(), testenv.Database(t)
	config.SecretKeys = []string{totp.NewKey()}
	return config
}

// BehindProxy returns a config that reaches MySQL over a link that can be cut.
func BehindProxy(t testing.TB, config app.Config) (app.Config, *testenv.TCPProxy) {
	t.Helper()
	dsn, err := mysql.ParseDSN(config.MySQL)
	if err != nil {
		t.Fatal(err)
	}
	link := testenv.Proxy(t, dsn.Addr)
	dsn.Addr = link.Addr()
	config.MySQL = dsn.FormatDSN()
	return config, link
}

// Instance is a running Roster.
type Instance struct {
	*app.App
	// URL is where it listens, with no final slash.
	URL string
	// Stop shuts it down in order. The test's end does so too.
	Stop func()
}

// Operator makes changes as a command does.
func (i *Instance) Operator() accounts.Operator {
	return i.Accounts.As(stored.ByOperator, netip.Addr{}, "")
}

// SetDisabled is the change that tests most often need.
func (i *Instance) SetDisabled(ctx context.Context, who string, disabled bool) error {
	_, err := i.Operator().Change(ctx, who, accounts.Change{Disabled: &disabled})
	return err
}

// ExportedLine returns an account's line of a JSON Lines export.
func (i *Instance) ExportedLine(t testing.TB, id string) string {
	t.Helper()
	var file strings.Builder
	if err := (transfer.Exporter{Accounts: i.Accounts, Profiles: i.Profiles, Format: transfer.JSONLines}).Run(t.Context(), &file); err != nil {
		t.Fatal(err)
	}
	return regexp.MustCompile(`.*"id":"` + id + `".*\n`).FindString(file.String())
}

// Start returns an instance that is ready. It logs warnings and errors to the test.
func Start(t testing.TB, config app.Config) *Instance {
	t.Helper()
	return StartLogging(t, config, slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})))
}

// StartLogging is Start with a log of the test's choice.
func StartLogging(t testing.TB, config app.Config, log *slog.Logger) *Instance {
	t.Helper()
	listener, err := app.Listen(&config)
	if err != nil {
		t.Fatal(err)
	}
	server := app.StartServer(listener, log)
	t.Cleanup(server.Close)
	a, err := app.Open(t.Context(), config, log)
	if err != nil {
		t.Fatal(err)
	}
	if err := a.Attach(server); err != nil {
		a.Close()
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- a.Serve(ctx, server) }()
	stop := sync.OnceFunc(func() {
		cancel()
		if err := <-served; err != nil {
			t.Errorf("serve: %v", err)
		}
		a.Close()
	})
	t.Cleanup(stop)

	wait, stopWaiting := context.WithTimeout(ctx, time.Minute)
	defer stopWaiting()
	if err := a.AwaitReady(wait); err != nil {
		t.Fatalf("the instance never became ready: %v", err)
	}
	return &Instance{App: a, URL: "http://" + strings.Replace(config.Listen, "127.0.0.1", "localhost", 1), Stop: stop}
}
