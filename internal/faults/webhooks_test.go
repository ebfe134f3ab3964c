//go:build linux

package faults

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"roster/internal/servers"
	"roster/internal/testenv"
)

type copiedAccount struct {
	Username, Email string
	EmailVerified   bool `json:"email_verified"`
	Disabled        bool
}

// mirror is an app that keeps a copy of the accounts, as docs/feed.md describes.
type mirror struct {
	t        *testing.T
	port     *servers.Port
	verifier *standard.Webhook
	server   *http.Server

	mu       sync.Mutex
	accounts map[string]copiedAccount
	seen     map[string]bool
}

func (m *mirror) start() {
	listener, err := net.Listen("tcp", m.port.Addr())
	must(m.t, err)
	m.server = &http.Server{Handler: m}
	go m.server.Serve(listener) //nolint:errcheck // it ends with an error when it is closed
}

func (m *mirror) kill() { _ = m.server.Close() }

func (m *mirror) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler) // one of the two was killed
	}
	var event struct {
		ID, Type string
		Data     struct {
			AccountID string `json:"account_id"`
			copiedAccount
		}
	}
	if err := m.verifier.Verify(body, r.Header); err != nil || json.Unmarshal(body, &event) != nil || event.Type == "feed.gap" {
		m.t.Errorf("the receiver got %s: %v", body, err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.seen[event.ID]:
	case event.Type == "account.deleted":
		delete(m.accounts, event.Data.AccountID)
	case event.Data.Username != "":
		m.accounts[event.Data.AccountID] = event.Data.copiedAccount
	}
	m.seen[event.ID] = true
}

func (m *mirror) copy() (accounts map[string]copiedAccount, events int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.accounts), len(m.seen)
}

const adminSecret = "an admin secret of at least 32 characters"

// changeAnAccount makes one, and changes each field that the copy has. It reports whether all was acknowledged.
func changeAnAccount(in *instance, n int) bool {
	name := fmt.Sprint("person-", n)
	created, err := in.call(signUpRequest(name, name+"@example.com", n))
	if err != nil || created.status != http.StatusCreated {
		return false
	}
	method, body := "PATCH", fmt.Sprintf(`{"username":"Renamed-%d","email":"new-%[1]d@example.com","email_verified":%t,"disabled":%t}`, n, n%2 == 0, n%3 == 0)
	if n%5 == 0 {
		method = "DELETE"
	}
	request, _ := http.NewRequest(method, "http://"+in.port.Addr()+"/api/v1/admin/accounts/"+created.ID, strings.NewReader(body))
	request.Header = http.Header{"Authorization": {"Bearer " + adminSecret}, "Content-Type": {"application/json"}}
	response, err := in.http.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode < 300
}

func TestWebhooksBuildACopyWhileAllIsKilledInTurn(t *testing.T) {
	t.Parallel()
	secret := "whsec_" + base64.StdEncoding.EncodeToString([]byte("thirty-two bytes, for the signer"))
	app := &mirror{t: t, accounts: map[string]copiedAccount{}, seen: map[string]bool{}}
	var err error
	app.verifier, err = standard.NewWebhook(secret)
	must(t, err)
	app.port, err = servers.ReservePort()
	must(t, err)
	app.start()
	defer func() { app.kill() }()

	redis, mysql := testenv.Redis(t), startBackupServer(t)
	stores := []string{"--redis", redis.URL(), "--mysql", rosterDSN(mysql.Addr()), "--data-dir", t.TempDir()}
	in := startInstance(t, append(stores, "--durability", "backup", "--admin-tokens", "test="+adminSecret,
		"--webhook-url", "http://"+app.port.Addr(), "--webhook-secrets", secret)...)

	var tried, changed atomic.Int64
	var stopping atomic.Bool
	var working sync.WaitGroup
	working.Go(func() {
		for ; !stopping.Load(); time.Sleep(5 * rest) {
			if changeAnAccount(in, int(tried.Add(1))) {
				changed.Add(1)
			}
		}
	})
	stop := func() { stopping.Store(true); working.Wait() }
	defer stop()
	await := func(what string, count func() int64) {
		before := count()
		testenv.Eventually(t, what, func() bool { return count() >= before+3 })
	}
	delivered := func() int64 { _, events := app.copy(); return int64(events) }

	for _, victim := range []struct{ kill, start func() }{
		{app.kill, app.start},
		{redis.Kill, func() { must(t, redis.Start(t.Context())) }},
		{mysql.Kill, func() { must(t, mysql.Start(t.Context())) }},
		{in.Kill, in.start},
	} {
		await("webhooks arrive", delivered)
		victim.kill()
		await("requests go on during the outage", tried.Load)
		victim.start()
		await("changes succeed", changed.Load)
	}
	stop()

	export, err := command(t, append([]string{"export"}, stores...)...).Output()
	must(t, err)
	want := map[string]copiedAccount{}
	for line := range bytes.Lines(export) {
		var row struct {
			ID string
			copiedAccount
		}
		must(t, json.Unmarshal(line, &row))
		want[row.ID] = row.copiedAccount
	}
	if len(want) < 8 {
		t.Fatalf("the export has only %d accounts", len(want))
	}
	testenv.Eventually(t, "the copy equals the export", func() bool {
		got, _ := app.copy()
		return maps.Equal(got, want)
	})
}
