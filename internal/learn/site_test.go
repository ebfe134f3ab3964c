package learn_test

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"roster/internal/learn"
	"roster/internal/learn/board"
	"roster/internal/testenv"
)

func TestOnlyLoopbackMayBeListenedOn(t *testing.T) {
	for address, allowed := range map[string]bool{
		"127.0.0.1:8080": true, "localhost:0": true, "[::1]:8080": true,
		":8080": false, "0.0.0.0:8080": false, "[::]:8080": false, "192.0.2.1:8080": false, "example.com:80": false, "8080": false,
	} {
		if err := learn.CheckListen(address); (err == nil) != allowed {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestRoutesAndGuards(t *testing.T) {
	t.Parallel()
	site := startSite(t)
	for _, c := range []struct {
		method, path, header string
		status               int
		text                 string
	}{
		{"GET", "/", "Host: localhost:9000", 303, "README.md"},
		{"GET", "/learn/locks/release.lua", "Host: [::1]:9000", 200, "redis.call(&#39;DEL&#39;"},
		{"GET", "/learn/nothing.md", "Accept: */*", 404, ""},
		{"GET", "/learn/board", "Host: example.com", 403, "only as localhost"},
		{"GET", "/signup", "Host: localhost.example.com", 403, "only as localhost"},
		{"POST", "/learn/board/pause", "Host: example.com", 403, ""},
		{"POST", "/learn/board/pause", "Origin: http://example.com", 403, ""},
		{"POST", "/learn/board/pause", "Sec-Fetch-Site: same-site", 403, ""},
		{"POST", "/learn/run/race", "Sec-Fetch-Site: cross-site", 403, ""},
		{"POST", "/api/v1/accounts", "Sec-Fetch-Site: cross-site", 403, ""},
		{"GET", "/learn/board/pause", "Accept: */*", 404, ""},
		{"GET", "/learn/board", "Accept: */*", 200, `"paused":false`},
		{"POST", "/learn/board/explode", "Origin: " + site, 404, ""},
		{"POST", "/learn/run/nothing", "Origin: " + site, 404, "race, lock-flaws"},
		{"POST", "/learn/run/race?people=100000", "Origin: " + site, 422, "from 2 to 12"},
		{"POST", "/learn/run/race?people=many", "Origin: " + site, 422, "whole number"},
		{"POST", "/learn/run/stale-fill?later=2", "Origin: " + site, 200, "2 min later"},
	} {
		if got := send(t, c.method, site+c.path, "", c.header); got.status != c.status || !strings.Contains(got.body, c.text) {
			t.Errorf("%s %s with %s: got %d %.200q, want %d %q", c.method, c.path, c.header, got.status, got.body, c.status, c.text)
		}
	}
}

func TestTheBoardKeepsToItsOwnCookies(t *testing.T) {
	t.Parallel()
	site := startSite(t)
	var session string
	for _, line := range signUpByForm(t, site, "ann").header.Values("Set-Cookie") {
		if !strings.HasPrefix(line, "learn_") {
			t.Errorf("a real Roster's cookie would be replaced: %.20s", line)
		}
		if strings.HasPrefix(line, "learn_roster_session=") {
			session, _, _ = strings.Cut(line, ";")
		}
	}
	page := send(t, "GET", site+"/account", "", "Cookie: roster_session=real; "+session)
	if policy := page.header.Get("Content-Security-Policy"); page.status != http.StatusOK || !strings.Contains(policy, "frame-ancestors 'self'") {
		t.Errorf("with the board's cookie: %d, %s", page.status, policy)
	}
	page = send(t, "GET", site+"/account", "", "Cookie: "+strings.TrimPrefix(session, "learn_"))
	if page.status != http.StatusSeeOther || page.header.Get("Set-Cookie") != "" {
		t.Errorf("a real Roster's cookie was used or dropped: %d", page.status)
	}
}

func TestTheBoardLosesOnlyItsBacklog(t *testing.T) {
	t.Parallel()
	site := startSite(t)
	secret := regexp.MustCompile(`argon2|[\w-]{20}`)
	call := func(method, path string) (state board.State) {
		body := send(t, method, site+"/learn/board"+path, "").body
		if err := json.Unmarshal([]byte(body), &state); err != nil || secret.MatchString(body) {
			t.Fatalf("%v: %s", err, body)
		}
		return state
	}

	signUpByForm(t, site, "ann")
	testenv.Eventually(t, "Ann is backed up", func() bool {
		state := call("GET", "")
		return state.Rows.Total == 1 && state.Changes.Total == 0
	})
	call("POST", "/pause")
	if state := call("POST", "/sign-up"); state.Changes.Total != 1 || state.Rows.Total != 1 || !slices.Contains(state.Keys.Items, board.Item{Name: "account:bao", Detail: "1-2"}) {
		t.Fatalf("while paused: %+v", state)
	}
	if state := call("POST", "/wipe"); state.Ready || state.Keys.Total != 0 {
		t.Fatalf("after the wipe: %+v", state)
	}
	if got := signUpByForm(t, site, "ann"); got.status != http.StatusServiceUnavailable {
		t.Errorf("a sign-up on the wiped Redis got %d", got.status)
	}
	call("POST", "/wipe")
	call("POST", "/resume")
	testenv.Eventually(t, "the recovery ends", func() bool { return call("GET", "").Ready })
	if lost := call("GET", "").Lost; !slices.Equal(lost, []string{"bao"}) {
		t.Errorf("lost: %q", lost)
	}
	for name, want := range map[string]int{"ann": http.StatusConflict, "bao": http.StatusSeeOther} {
		if got := signUpByForm(t, site, name); got.status != want {
			t.Errorf("after the recovery, a sign-up as %s got %d, want %d", name, got.status, want)
		}
	}
}
