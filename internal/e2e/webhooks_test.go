package e2e

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"roster/internal/admission"
	"roster/internal/app"
	"roster/internal/apptest"
	"roster/internal/stored"
	"roster/internal/testenv"
	"roster/models"
)

var webhookSecrets = []string{
	"whsec_" + base64.StdEncoding.EncodeToString([]byte("the newer secret, of enough bytes")),
	"whsec_" + base64.StdEncoding.EncodeToString([]byte("the older secret, of enough bytes")),
}

type attempt struct {
	stored.Published
	timestamp, from string
	status          int
}

// receiver checks each webhook with the official library, once with each secret.
type receiver struct {
	t      *testing.T
	url    string
	status atomic.Int64

	mu       sync.Mutex
	attempts []attempt
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{t: t}
	r.status.Store(204)
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

func (r *receiver) configure(config *app.Config) {
	config.WebhookURL, config.WebhookSecrets = r.url+"/hook", webhookSecrets
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return // the sender has stopped
	}
	for _, secret := range webhookSecrets {
		verifier, _ := standard.NewWebhook(secret)
		if err := verifier.Verify(body, request.Header); err != nil || request.URL.Path != "/hook" {
			r.t.Errorf("%s got %s: %v", request.URL, body, err)
		}
	}
	got := attempt{timestamp: request.Header.Get("webhook-timestamp"), from: request.RemoteAddr, status: int(r.status.Load())}
	if err := json.Unmarshal(body, &got.Published); err != nil || got.ID != request.Header.Get("webhook-id") {
		r.t.Errorf("the body %s does not have the header's id: %v", body, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.attempts = append(r.attempts, got)
	w.Header().Set("Location", "/elsewhere")
	w.WriteHeader(got.status)
}

func (r *receiver) await(count int) (attempts []attempt) {
	r.t.Helper()
	testenv.Eventually(r.t, "the webhooks arrive", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		attempts = slices.Clone(r.attempts)
		return len(attempts) >= count
	})
	return attempts
}

func (c client) awaitLag(what string, done func(failure string, inUse bool) bool) {
	c.t.Helper()
	testenv.Eventually(c.t, what, func() bool {
		state, err := c.Desk.State(c.t.Context())
		return err == nil && done(state.Webhook.Failure, state.Webhook.InUse)
	})
}

func TestAWebhookIsTriedUntilItIsTaken(t *testing.T) {
	t.Parallel()
	for _, refusal := range []int{503, 307} {
		t.Run(http.StatusText(refusal), func(t *testing.T) {
			t.Parallel()
			hooks, config := newReceiver(t), apptest.Embedded(t)
			hooks.configure(&config)
			hooks.status.Store(int64(refusal))
			c := start(t, config)
			c.keepSecret(webhookSecrets[0])
			first, second := c.register(), c.register()
			c.awaitLag("the failure is shown", func(failure string, _ bool) bool { return strings.HasPrefix(failure, "the receiver answered") })
			hooks.status.Store(200)

			var all []attempt
			for len(all) == 0 || all[len(all)-1].Data.AccountID != second.id {
				all = hooks.await(len(all) + 1)
			}
			taken := all[len(all)-2]
			equal(t, "the first to be taken", taken.Data.AccountID, first.id)
			equal(t, "its status", taken.status, 200)
			for _, refused := range all[:len(all)-2] {
				equal(t, "the id", refused.ID, taken.ID)
				equal(t, "a fresh timestamp", refused.timestamp < taken.timestamp, true)
			}
			c.awaitLag("the failure is gone", func(failure string, inUse bool) bool { return inUse && failure == "" })
		})
	}
}

func TestTwoInstancesSendEachCreationOnceAndInOrder(t *testing.T) {
	t.Parallel()
	c, hooks := start(t, apptest.Real(t)), newReceiver(t)
	byForm, invited := newUser(), newUser()
	form := strings.NewReader("username=" + byForm.name + "&email=" + byForm.email + "&password=tide+lantern+orchard+9")
	c.with("Content-Type", "application/x-www-form-urlencoded").fetch("POST", "/signup", form).is(303)
	replayed := newUser()
	for range 2 {
		c.with("Idempotency-Key", "key").signUp(replayed).is(201)
	}
	h, _ := c.registerHolder()
	closed := c.another(func(config *app.Config) { config.Admission.SignUps = admission.ByInvitation })
	closed.call("POST", "/accounts", fields{"username": invited.name, "email": invited.email, "password": invited.password, "invite": c.invite("", 1, time.Hour)}).is(201)
	want := []string{byForm.name, replayed.name, h.name, invited.name}
	var batch []stored.Account
	for range 120 {
		u := newUser()
		want, batch = append(want, u.name), append(batch, stored.Account{Account: models.NewAccount(models.Name{Typed: u.name, Key: u.name}, models.Name{Typed: u.email, Key: u.email})})
	}
	_, err := c.Accounts.Import(t.Context(), batch, stored.ImportMode{})
	must(t, err)

	// Both start while the backlog is stuck at its first event.
	hooks.status.Store(503)
	senders := c.pair(hooks.configure)
	hooks.await(1)
	hooks.status.Store(204)
	taken := func() (names []string, connections map[string]bool) {
		connections = map[string]bool{}
		for _, got := range hooks.await(0) {
			if connections[got.from] = true; got.status == 204 && got.Type == stored.Created {
				names = append(names, got.Data.Username)
			}
		}
		return names, connections
	}
	testenv.Eventually(t, "the backlog is sent", func() bool { names, _ := taken(); return len(names) >= len(want) })
	_, connections := taken()
	equal(t, "senders", len(connections), 1)

	// A clean stop hands over at once, and repeats nothing.
	testenv.Eventually(t, "the progress is saved", func() bool {
		var delivered string
		c.DB.Raw("SELECT delivered FROM webhook").Scan(&delivered)
		return strings.Replace(delivered, "/", "_", 1) == c.feed("after=now").Next
	})
	senders[0].Stop()
	senders[1].Stop()
	var sender string
	must(t, c.DB.Raw("SELECT sender FROM webhook").Scan(&sender).Error)
	equal(t, "whose turn it is", sender, "")
	want = append(want, c.register().name)
	c.another(hooks.configure)
	testenv.Eventually(t, "the next instance goes on", func() bool { names, _ := taken(); return len(names) >= len(want) })
	names, _ := taken()
	equal(t, "created", strings.Join(names, " "), strings.Join(want, " "))
}

func TestAReceiverIsToldOfAGap(t *testing.T) {
	t.Parallel()
	c, hooks := start(t, apptest.Real(t)), newReceiver(t)
	c.history(c.register().id)
	must(t, c.Backup.PruneEvents(t.Context(), time.Now().Add(time.Hour)))
	kept := c.register()
	c.another(hooks.configure)
	got := hooks.await(2)
	equal(t, "first", got[0].Type, "feed.gap")
	equal(t, "second", got[1].Data.AccountID, kept.id)
}
