package e2e

import (
	"io"
	"os"
	"strings"
	"testing"
	"unicode"

	"roster/internal/app"
)

// badRequests goes through every documented operation that takes a body.
func badRequests(t *testing.T, c client) {
	u := c.register()
	c = c.session(u)
	asJSON, huge := c.with("Content-Type", "application/json"), `{"bio": "`+strings.Repeat("x", 64<<10)+`"}`
	for route, operation := range documented().operations {
		c, asJSON := c, asJSON
		if strings.Contains(route, "/admin/") {
			c, asJSON = c.admin(), asJSON.admin()
		}
		if method, path, _ := strings.Cut(route, " "); operation.RequestBody != nil {
			asJSON.send(method, path, strings.NewReader(`{"email": `)).fails(400, "malformed_request")
			asJSON.send(method, path, strings.NewReader(huge)).fails(413, "too_large")
			c.with("Content-Type", "text/plain").send(method, path, strings.NewReader("{}")).fails(415, "unsupported_media_type")
		}
	}
	for _, body := range []string{"", "null", "[]", `{"login": 7}`, `{} {}`, "{\"password\": \"\xff\"}"} {
		asJSON.send("POST", "/api/v1/sessions", strings.NewReader(body)).fails(400, "malformed_request")
	}
	ofUnknownLength := io.MultiReader(strings.NewReader(huge))
	asJSON.send("POST", "/api/v1/sessions", ofUnknownLength).fails(413, "too_large")

	savedByNotepad := "\uFEFF{\r\n\"login\": \"" + u.name + "\", \"password\": \"" + u.password + "\", \"extra\": 1}\r\n"
	c.with("Content-Type", "Application/JSON; charset=UTF-8").send("POST", "/api/v1/sessions", strings.NewReader(savedByNotepad)).is(201)

	c.get("/nothing").fails(404, "not_found")
	c.call("PATCH", "/accounts", nil).fails(405, "method_not_allowed").has("Allow", "POST")
	equal(t, "account after the refusals", c.me().ID, u.id)
}

// protectedRoutes goes through every documented operation that needs a session.
func protectedRoutes(_ *testing.T, c client) {
	token := c.session(c.register()).token()
	for route, operation := range documented().operations {
		if operation.Security == nil || route == "GET /auth/forward" { // which refuses by a redirect
			continue
		}
		method, path, _ := strings.Cut(strings.Replace(route, "{id}", "x", 1), " ")
		c.send(method, path, nil).fails(401, "unauthenticated")
		c.as(token+"X").send(method, path, nil).fails(401, "unauthenticated")
		if path != "/auth/check" { // the API has no origin check, so it must ignore cookies
			c.with("Cookie", "roster_session="+token).send(method, path, nil).fails(401, "unauthenticated")
		}
	}
	for _, bad := range []string{".", "not a token", strings.Repeat("A", 4000)} {
		c.as(bad).isSignedOut()
	}
	c.with("Authorization", "bearer "+token).get("/me").is(200)
}

func serviceRoutes(t *testing.T, c client) {
	c.callRoot("GET", "/healthz", nil).is(200)
	c.callRoot("HEAD", "/healthz", nil).is(200)
	c.with("X-Request-Id", "from-proxy.1").callRoot("GET", "/readyz", nil).is(200).has("X-Request-Id", "from-proxy.1")

	document, err := os.ReadFile(documentPath)
	must(t, err)
	equal(t, "the served document is the tested one", string(c.callRoot("GET", "/openapi.json", nil).is(200).body) == string(document), true)
}

func isChinese(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return unicode.Is(unicode.Han, r) })
}

func fieldErrorLanguage(t *testing.T, c client) {
	for language, chinese := range map[string]bool{"zh-CN,zh;q=0.9": true, "en-GB": false, "fr": false} {
		refusal := c.with("Accept-Language", language).askReset("ann").fails(422, "invalid", "email:invalid_format")
		equal(t, language+" gets Chinese", isChinese(decode[problem](refusal).Errors[0].Detail), chinese)
	}
}

func cors(t *testing.T, c client) {
	const allowOrigin = "Access-Control-Allow-Origin"
	preflight := func(c client, origin string) reply {
		return c.with("Origin", origin).with("Access-Control-Request-Method", "POST").call("OPTIONS", "/accounts", nil).is(204)
	}
	preflight(c, allowedOrigin).has(allowOrigin, allowedOrigin).has("Access-Control-Allow-Methods", "POST").
		has("Access-Control-Allow-Headers", "Authorization, Content-Type, Idempotency-Key, X-Request-Id")

	listed := c.with("Origin", allowedOrigin)
	for _, r := range []reply{listed.signUp(newUser()).is(201), listed.get("/me").is(401), listed.get("/nothing").is(404)} {
		r.has(allowOrigin, allowedOrigin).has("Vary", "Origin").has("Access-Control-Allow-Credentials", "")
		equal(t, "scripts can read Retry-After", strings.Contains(r.header.Get("Access-Control-Expose-Headers"), "Retry-After"), true)
	}
	for _, origin := range []string{"https://other.example.com", allowedOrigin + ".example.net", "http://app.example.com", "null"} {
		preflight(c, origin).has(allowOrigin, "").has("Access-Control-Allow-Methods", "")
		c.with("Origin", origin).get("/usernames/ann").is(200).has(allowOrigin, "").has("Vary", "Origin")
	}
	preflight(c.another(func(config *app.Config) { config.CORSOrigins = app.Defaults().CORSOrigins }), allowedOrigin).has(allowOrigin, "")
}
