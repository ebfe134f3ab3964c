package handlers_test

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"roster/internal/apptest"
)

func TestFormsMustComeFromThisSite(t *testing.T) {
	t.Parallel()
	config := apptest.Embedded(t)
	config.BaseURL, config.CORSOrigins = "http://accounts.example", []string{"https://app.example"}
	origin := apptest.Start(t, config).URL
	ann := visit(t, origin).signUp("ann")

	for name, test := range map[string]struct {
		headers []string
		status  int
	}{
		"a proxy rewrote Host":      {[]string{"Origin", "http://accounts.example", "Host", "upstream:8080"}, 303},
		"opened under another name": {[]string{"Origin", "http://localhost:8080", "Host", "localhost:8080"}, 303},
		"the browser vouches":       {[]string{"Origin", "http://localhost:8080", "Sec-Fetch-Site", "same-origin"}, 303},
		"another site":              {[]string{"Origin", "https://other.example", "Sec-Fetch-Site", "cross-site"}, 403},
		"a sibling domain":          {[]string{"Origin", "http://blog.accounts.example", "Sec-Fetch-Site", "same-site"}, 403},
		"another site, old browser": {[]string{"Origin", "https://other.example"}, 403},
		"a sandboxed frame":         {[]string{"Origin", "null"}, 403},
		"a CORS origin":             {[]string{"Origin", "https://app.example"}, 403},
	} {
		t.Run(name, func(t *testing.T) { visit(t, origin).with(test.headers...).signIn("ann", password).is(test.status) })
	}

	foreign := ann.with("Sec-Fetch-Site", "cross-site")
	for _, action := range []string{"/signup", "/signout", "/forgot", "/verify", "/reset", "/account/profile", "/account/delete"} {
		foreign.post(action, fields{"password": password, "bio": "Planted."}).is(http.StatusForbidden, "another site")
	}
	foreign.get("/account").is(http.StatusOK).lacks("Planted.")
}

func TestSessionCookie(t *testing.T) {
	t.Parallel()
	for baseURL, secure := range map[string]bool{"http://localhost:8080": false, "https://example.com": true} {
		config := apptest.Embedded(t)
		config.BaseURL = baseURL
		origin := apptest.Start(t, config).URL
		cookie := visit(t, origin).post("/signup", details("张伟")).redirectsTo("/account").cookie("roster_session")
		if !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.Path != "/" || cookie.Secure != secure || cookie.MaxAge < 86400 {
			t.Errorf("%s: got %v", baseURL, cookie)
		}

		holder := visit(t, origin).with("Cookie", "roster_session="+cookie.Value)
		holder.get("/api/v1/me").is(http.StatusUnauthorized)
		for _, method := range []string{"GET", "HEAD", "POST", "OPTIONS", "PROPFIND"} {
			holder.send(method, "/auth/check", "").is(http.StatusOK).
				hasHeader("X-Roster-Username", "%E5%BC%A0%E4%BC%9F").hasHeader("X-Roster-Email-Verified", "false")
			visit(t, origin).send(method, "/auth/check", "").is(http.StatusUnauthorized)
		}
	}
}

func TestNextAcceptsOnlyThisSitesPaths(t *testing.T) {
	t.Parallel()
	origin := apptest.Start(t, apptest.Embedded(t)).URL
	ann := visit(t, origin).signUp("ann")

	for next, want := range map[string]string{
		"/":                       "/",
		"/docs/?a=1&b=x%20y#top":  "/docs/?a=1&b=x%20y#top",
		"/文 档":                    "/%E6%96%87%20%E6%A1%A3",
		"/go?to=https://a.test//": "/go?to=https://a.test//",
		"docs":                    "/account",
		"https://other.example/":  "/account",
		"javascript:alert(1)":     "/account",
		"//other.example":         "/account",
		"///other.example":        "/account",
		" //other.example":        "/account",
		`/\other.example`:         "/account",
		`/a/../\other.example`:    "/account",
		"/%2Fother.example":       "/account",
		"/%5Cother.example":       "/account",
		"/%09/other.example":      "/account",
		"/\t/other.example":       "/account",
		"/a\r\nSet-Cookie: x=1":   "/account",
		"/a?b\r\nSet-Cookie: x=1": "/account",
	} {
		visit(t, origin).post("/signin", fields{"login": "ann", "password": password, "next": next}).redirectsTo(want)
		ann.get("/signin?next=" + url.QueryEscape(next)).redirectsTo(want)
	}
}

func TestNextSurvivesEveryStepOfSigningUp(t *testing.T) {
	t.Parallel()
	origin := apptest.Start(t, apptest.Embedded(t)).URL

	for i, test := range []struct{ query, want string }{
		{"next=%2Fdocs%3Fa%3D1%26b%3D2", "/docs?a=1&b=2"},
		{"next=/docs%3Fa%3D1%26b%3D2", "/docs?a=1&b=2"},
		// As nginx sends $request_uri.
		{"next=/docs?q=a+b%26c%3F&lang=zh-CN&next=/x;y", "/docs?q=a+b%26c%3F&lang=zh-CN&next=/x;y"},
		{"next=/c++/50%25/a%2Fb", "/c++/50%25/a%2Fb"},
		{"next=/wiki/What%3F", "/wiki/What%3F"},
		{"next=/wiki/Who%3F_Me%3F?x=%3Fa%3D", "/wiki/Who%3F_Me%3F?x=%3Fa%3D"},
	} {
		signIn := visit(t, origin).get("/signin?"+test.query).is(http.StatusOK, "the page you asked for")
		signIn = signIn.submit("/signin", fields{"login": "nobody", "password": password}).is(http.StatusUnauthorized)
		signUpLink := "/signup?next=" + url.QueryEscape(test.want)
		signIn.element("href", signUpLink)
		signUp := signIn.get(signUpLink)
		signUp.element("href", "/signin?next="+url.QueryEscape(test.want))
		signUp = signUp.switchTo("zh-CN", nil).submit("/signup", nil).is(422)
		signUp.submit("/signup", details(fmt.Sprint("user", i))).redirectsTo(test.want)
	}
}

func TestRequestsThatNoPageCanTake(t *testing.T) {
	t.Parallel()
	stranger := visit(t, apptest.Start(t, apptest.Embedded(t)).URL)

	stranger.get("/nowhere").is(http.StatusNotFound, "Page not found")
	stranger.get("/roster-assets/nothing.css").is(http.StatusNotFound, "Page not found")
	stranger.get("//other.example/").is(http.StatusNotFound).lacks("other.example")
	stranger.send("PUT", "/forgot", "").is(http.StatusMethodNotAllowed, "can’t take that kind")
	stranger.post("/signup", fields{"username": strings.Repeat("a", 64<<10)}).is(http.StatusRequestEntityTooLarge, "64 KiB")
	stranger.post("/signup", fields{"idempotency_key": strings.Repeat("k", 256)}).is(http.StatusBadRequest)
	stranger.with("Content-Type", "application/json").send("POST", "/signup", "{}").is(http.StatusUnsupportedMediaType)
	stranger.with("Content-Type", "application/x-www-form-urlencoded").send("POST", "/signup", "a=%zz").is(http.StatusBadRequest)
	stranger.with("Cookie", "roster_notice=id=notice.made_up").get("/signup").is(http.StatusOK).lacks("banner")
	stranger.with("Cookie", "roster_notice=id=label.bio").get("/signup").is(http.StatusOK).lacks("banner")
}

var inlineOrForeign = regexp.MustCompile(`<style|<script>| style=| on[a-z]+=|(src|href)="(https?:)?//|maxlength`)

func TestEveryPageIsSelfContainedAndLabelled(t *testing.T) {
	t.Parallel()
	s := startSite(t, apptest.Embedded(t))
	ann, stranger := visit(t, s.URL).signUp("ann"), visit(t, s.URL)
	verifyLink := s.link(t, "ann@example.com", "/verify")
	stranger.post("/forgot", details("ann")).leadsTo("/forgot")

	for _, shown := range []*page{
		stranger.get("/signup"), stranger.get("/signin"), stranger.get("/forgot"), stranger.get("/u/ann"), stranger.get("/nowhere"),
		stranger.get(verifyLink), stranger.get(s.link(t, "ann@example.com", "/reset")), stranger.post("/signup", nil),
		ann.get("/account"), ann.get("/signout"),
	} {
		shown.hasHeader("Cache-Control", "no-store").hasHeader("Referrer-Policy", "strict-origin").
			hasHeader("Content-Type", "text/html; charset=utf-8").hasHeader("X-Frame-Options", "")
		policy := shown.header.Get("Content-Security-Policy")
		if !strings.Contains(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s: the policy is %q", shown.request, policy)
		}
		if found := inlineOrForeign.FindString(shown.source); found != "" || strings.Count(shown.source, "<h1") != 1 {
			t.Errorf("%s: found %q, or not exactly one h1", shown.request, found)
		}
		for node := range shown.root.Descendants() {
			if id := attribute(node, "id"); id != "" && shown.find("id", id) != node {
				t.Errorf("%s: two elements have the id %q", shown.request, id)
			}
			if (node.Data == "input" || node.Data == "textarea") && attribute(node, "name") != "" && attribute(node, "type") != "hidden" {
				shown.element("for", attribute(node, "id"))
			}
		}
	}
}

func TestAssetsAreCachedOnlyUnderTheirVersion(t *testing.T) {
	t.Parallel()
	stranger := visit(t, apptest.Start(t, apptest.Embedded(t)).URL)
	signUp := stranger.get("/signup")

	for mediaType, address := range map[string]string{
		"text/css":      attribute(signUp.element("rel", "stylesheet"), "href"),
		"image/svg+xml": attribute(signUp.element("rel", "icon"), "href"),
		"javascript":    attribute(signUp.element("type", "module"), "src"),
	} {
		file := stranger.get(address).is(http.StatusOK).hasHeader("Cache-Control", "public, max-age=31536000, immutable")
		if got := file.header.Get("Content-Type"); !strings.Contains(got, mediaType) {
			t.Errorf("%s is %s", address, got)
		}
		stranger.get(address+"0").is(http.StatusOK).hasHeader("Cache-Control", "no-cache")
		stranger.with("If-None-Match", file.header.Get("ETag")).get(address).is(http.StatusNotModified)
	}
}
