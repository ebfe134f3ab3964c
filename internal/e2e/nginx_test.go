package e2e

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"roster/internal/apptest"
	"roster/internal/servers"
	"roster/internal/testenv"
)

// echoIdentity is the guarded app. It shows what it was asked, and every header that could name a user.
func echoIdentity(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/broken" {
		w.WriteHeader(http.StatusInternalServerError)
	}
	var identity []string
	for name, values := range r.Header {
		if strings.Contains(strings.ToLower(name), "roster") {
			identity = append(identity, name+"="+strings.Join(values, ","))
		}
	}
	slices.Sort(identity)
	body, _ := io.ReadAll(r.Body)
	_, _ = fmt.Fprint(w, r.RequestURI, identity, string(body))
}

// visitor follows redirects and keeps cookies. It claims to be somebody else in every request.
type visitor struct {
	t      *testing.T
	origin string
	http   *http.Client
}

func newVisitor(t *testing.T, origin string) visitor {
	jar, err := cookiejar.New(nil)
	must(t, err)
	return visitor{t, origin, &http.Client{Jar: jar, Transport: &http.Transport{DisableKeepAlives: true}}}
}

// visit posts the form, if there is one. The reply's request is the last of any redirects.
func (v visitor) visit(path string, form url.Values) reply {
	v.t.Helper()
	request, err := http.NewRequest("GET", v.origin+path, strings.NewReader(form.Encode()))
	must(v.t, err)
	if form != nil {
		request.Method = "POST"
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		request.Header.Set("Origin", v.origin)
	}
	for _, name := range []string{"X-Roster-User-Id", "x-roster-username", "X-Roster-Email-Verified", "X_Roster_User_Id"} {
		request.Header[name] = []string{"forged"}
	}
	response, err := v.http.Do(request)
	must(v.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(v.t, err)
	return reply{v.t, response.Request, response.StatusCode, response.Header, body}
}

var (
	nextField = regexp.MustCompile(`name="next" value="([^"]*)"`)
	assetLink = regexp.MustCompile(`(?:href|src)="(/[^"]*\.(?:css|js|svg)[^"]*)"`)
)

// signIn opens a guarded page, and fills in the form that it is sent to.
func (v visitor) signIn(path string, u user) reply {
	v.t.Helper()
	page := v.visit(path, nil).is(200)
	next, assets := nextField.FindSubmatch(page.body), assetLink.FindAllSubmatch(page.body, -1)
	if page.request.URL.Path != "/signin" || next == nil || assets == nil {
		v.t.Fatalf("%s\nwant the sign-in form, with next and a style sheet", page)
	}
	for _, asset := range assets {
		address := html.UnescapeString(string(asset[1]))
		equal(v.t, "asset", v.visit(address, nil).is(200).request.URL.RequestURI(), address)
	}
	return v.visit("/signin", url.Values{"login": {u.name}, "password": {u.password}, "next": {html.UnescapeString(string(next[1]))}})
}

func TestNginxExample(t *testing.T) {
	t.Parallel()
	port, err := servers.ReservePort()
	must(t, err)
	defer runtime.KeepAlive(port)
	origin, redis, config := "http://"+port.Addr(), testenv.Redis(t), apptest.Embedded(t)
	toRedis := testenv.Proxy(t, redis.Addr())
	config.BaseURL, config.Redis, config.MySQL = origin, "redis://"+toRedis.Addr(), testenv.Database(t)
	c := start(t, config)
	app := httptest.NewServer(http.HandlerFunc(echoIdentity))
	defer app.Close()
	toRoster := testenv.Proxy(t, strings.TrimPrefix(c.URL, "http://"))
	testenv.Nginx(t, "../../docs/integration.md", port.Addr(), toRoster.Addr(), app.Listener.Addr().String())

	u := c.register()
	identity := "[X-Roster-Email-Verified=false X-Roster-User-Id=" + u.id + " X-Roster-Username=" + u.name + "]"
	var v visitor
	for _, path := range []string{"/", "/users", "/reports/a%20b?year=2025&q=x%26y+z&lang=de&next=/other", "/%E6%8A%A5%E5%91%8A?q=%3F"} {
		v = newVisitor(t, origin)
		equal(t, "stranger's public page", string(v.visit("/public/a", nil).is(200).body), "/public/a[]")
		equal(t, "guarded page", string(v.signIn(path, u).is(200).body), path+identity)
	}
	equal(t, "guarded form", string(v.visit("/save", url.Values{"a": {"1"}}).is(200).body), "/save"+identity+"a=1")
	equal(t, "user's public page", string(v.visit("/public/a", nil).is(200).body), "/public/a[]")
	equal(t, "public page by way of a guarded one", string(v.visit("/reports/../public/a?b=1", nil).is(200).body), "/public/a?b=1[]")
	v.visit("/broken", nil).is(500)
	v.visit("/_roster_check", nil).is(404)
	for _, path := range []string{"/signup", "/forgot", "/account", "/signout", "/u/" + u.name, "/.well-known/change-password", "/verify?token=" + c.link(u.email, "/verify")} {
		equal(t, path+" is Roster's page", v.visit(path, nil).is(200).header.Get("Content-Security-Policy") != "", true)
	}

	toRedis.Cut()
	v.visit("/reports", nil).is(503).has("Retry-After", "2")
	toRedis.Heal()
	c.awaitReady()
	equal(t, "page after the outage", string(v.visit("/reports", nil).is(200).body), "/reports"+identity)

	leaving := newVisitor(t, origin)
	leaving.signIn("/", u).is(200)
	leaving.visit("/signout", url.Values{}).is(200)
	equal(t, "page after signing out", leaving.visit("/reports", nil).request.URL.Path, "/signin")

	toRoster.Cut()
	v.visit("/reports", nil).is(503)
}
