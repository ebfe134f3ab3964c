package limits

import (
	"errors"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"roster/models"
)

// rig is a Limiter on a Redis whose clock moves only when told to. The same
// scripts run on real servers in internal/e2e.
type rig struct {
	*Limiter
	t      *testing.T
	server *miniredis.Miniredis
	now    time.Time
}

func newRig(t *testing.T, config Config) *rig {
	server := miniredis.RunT(t)
	client := redis.NewClient(&redis.Options{Addr: server.Addr(), MaxRetries: -1})
	t.Cleanup(func() { _ = client.Close() })
	r := &rig{New(client, config), t, server, time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	r.pass(0)
	return r
}

func (r *rig) pass(duration time.Duration) {
	r.now = r.now.Add(duration)
	r.server.SetTime(r.now)
	r.server.FastForward(duration)
}

// wantWait checks that err asks for the wait, rounded up to a second. Zero stands for no error.
func (r *rig) wantWait(err error, want time.Duration) {
	r.t.Helper()
	if want == 0 && err == nil {
		return
	}
	refusal, ok := errors.AsType[*models.Error](err)
	if !ok || want == 0 || refusal.Code != models.CodeRateLimited || refusal.RetryAfter < want || refusal.RetryAfter > want+time.Second {
		r.t.Fatalf("got %#v, want a wait of %v", err, want)
	}
}

func TestRateText(t *testing.T) {
	for text, want := range map[string]Rate{"20/1h": {20, time.Hour}, "20/h": {20, time.Hour}, "5/90s": {5, 90 * time.Second}, "off": {}} {
		got := Rate{1, time.Minute}
		if err := got.UnmarshalText([]byte(text)); err != nil || got != want {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "20", "20/", "/h", "0/h", "-1/h", "1.5/h", "20/1d", "20/5", "20/10ms", "20/-1h"} {
		if err := new(Rate).UnmarshalText([]byte(text)); err == nil || !strings.Contains(err.Error(), `"`+text+`"`) {
			t.Errorf("%q: got %v, want an error that quotes it", text, err)
		}
	}
}

func TestNetwork(t *testing.T) {
	for address, want := range map[string]string{
		"192.0.2.1":            "192.0.2.1",
		"::ffff:192.0.2.1":     "192.0.2.1",
		"2001:db8:1:2:3:4:5:6": "2001:db8:1:2::/64",
		"2001:db8:1:3::1":      "2001:db8:1:3::/64",
	} {
		if got := Network(netip.MustParseAddr(address)); got != want {
			t.Errorf("%s: got %s, want %s", address, got, want)
		}
	}
}

func TestAllowRefillsEvenly(t *testing.T) {
	r, rate := newRig(t, Config{}), Rate{20, time.Hour}
	allow := func(kind, subject string) error { return r.Allow(t.Context(), kind, rate, subject) }
	for range 20 {
		r.wantWait(allow("mails", "ann@example.com"), 0)
	}
	r.wantWait(allow("mails", "ann@example.com"), 3*time.Minute)
	r.wantWait(allow("mails", "bob@example.com"), 0)
	r.wantWait(allow("signups", "ann@example.com"), 0)

	r.pass(2 * time.Minute)
	r.wantWait(allow("mails", "ann@example.com"), time.Minute)
	r.pass(time.Minute)
	r.wantWait(allow("mails", "ann@example.com"), 0)
	r.wantWait(allow("mails", "ann@example.com"), 3*time.Minute)

	if dump := r.server.Dump(); strings.Contains(dump, "example.com") {
		t.Errorf("Redis holds an email:\n%s", dump)
	}
	r.pass(time.Hour)
	if keys := r.server.Keys(); len(keys) > 0 {
		t.Errorf("keys outlive the period: %v", keys)
	}
}

func TestLimitsThatAreOffLeaveRedisAlone(t *testing.T) {
	r := newRig(t, Config{})
	r.wantWait(r.Allow(t.Context(), "mails", Rate{}, "ann"), 0)
	r.wantWait(r.guess("away", false), 0)
	r.wantWait(r.Trust(t.Context(), "ann", "home"), 0)
	if commands := r.server.CommandCount(); commands > 0 {
		t.Errorf("Redis got %d commands", commands)
	}
}

func TestOutageIsNeitherAPassNorALimit(t *testing.T) {
	r := newRig(t, Config{WrongPasswords: 3})
	r.server.SetError("ERR out of order")
	for _, err := range []error{r.Allow(t.Context(), "mails", Rate{1, time.Hour}, "ann"), r.guess("home", true), r.Trust(t.Context(), "ann", "home")} {
		if models.CodeOf(err) != models.CodeUnavailable {
			t.Errorf("got %v, want unavailable", err)
		}
	}
}

func (r *rig) setClockBack(by time.Duration) {
	r.now = r.now.Add(-by)
	r.server.SetTime(r.now)
}

func TestRateStartsAgainWhenTheClockGoesBack(t *testing.T) {
	r := newRig(t, Config{})
	allow := func() error { return r.Allow(t.Context(), "names", Rate{2, time.Minute}, "ann") }
	r.wantWait(allow(), 0)
	r.setClockBack(time.Hour)
	r.wantWait(allow(), 0)
	r.wantWait(allow(), 0)
	r.wantWait(allow(), 30*time.Second)
}
