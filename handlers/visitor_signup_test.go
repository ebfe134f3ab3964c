package handlers_test

import (
	"net/http"
	"testing"
	"time"

	"roster/internal/apptest"
	"roster/internal/limits"
	"roster/internal/testenv"
)

func TestVisitorRetriesAnUnconfirmedSignUp(t *testing.T) {
	t.Parallel()
	config, mysql := apptest.BehindProxy(t, apptest.Real(t))
	config.Durability = "backup"
	form := visit(t, startSite(t, config).URL).get("/signup")

	mysql.Cut()
	form = form.submit("/signup", details("bob")).is(http.StatusServiceUnavailable, "may have been saved", "Type your password again")
	mysql.Heal()
	form = form.submit("/signup", nil).is(422, "Enter a password").lacks("is taken")
	testenv.Eventually(t, "the backup catches up", func() bool {
		form = form.submit("/signup", fields{"password": password})
		return form.status != http.StatusServiceUnavailable
	})
	form.leadsTo("/account").is(http.StatusOK, "bob@example.com")
}

func TestVisitorHearsOfATakenNameWithTheOtherErrors(t *testing.T) {
	t.Parallel()
	config := apptest.Embedded(t)
	config.Limits.NameChecks = limits.Rate{Count: 2, Period: time.Hour}
	s := startSite(t, config)
	visit(t, s.URL).signUp("ann")
	form := visit(t, s.URL).with("X-Forwarded-For", "192.0.2.7").get("/signup?next=%2Fwiki")

	form.submit("/signup", fields{"username": "ann", "email": "bob", "password": password}).is(422, "Type your password again").
		marks("username", "is taken").marks("email", "name@example.com")
	// This request counts against no limit on sign-ups, so it must learn nothing of the email.
	probe := fields{"username": "ann", "email": "ann@example.com", "password": "short"}
	form.submit("/signup", probe).is(422, "is taken").lacks("already has an account", "Type your password again")
	form.submit("/signup", probe).is(422, "at least 15").lacks("is taken")

	form.submit("/signup", fields{"username": "bob", "email": "ann@example.com", "password": password}).
		is(http.StatusConflict, "Reset your password").element("href", "/forgot?next=%2Fwiki")
}

func TestVisitorIsToldOnlyWhatIsSo(t *testing.T) {
	t.Parallel()
	config := apptest.Embedded(t)
	config.Limits.WrongPasswords = 2
	s := startSite(t, config)
	ann := visit(t, s.URL).signUp("ann")

	ann.get("/signup").redirectsTo("/account")
	ann.get("/signup?next=%2Fwiki").redirectsTo("/wiki")
	ann.post("/account/profile", fields{"website": "https://example.com/a b"}).is(422).marks("profile-website", "has a space")

	ann.post("/forgot", details("ann"))
	link := s.link(t, "ann@example.com", "/reset")
	ann.post("/account/password", fields{"current_password": password, "new_password": otherPassword}).redirectsTo("/account")
	ann.get(link).is(422, "It was cancelled").lacks("expired")

	stranger := visit(t, s.URL).with("X-Forwarded-For", "192.0.2.7")
	stranger.signIn("ann", password).is(http.StatusUnauthorized).lacks("Try again in")
	stranger.signIn("ann", password).is(http.StatusUnauthorized, "don’t match", "Try again in 5 seconds").hasHeader("Retry-After", "5")
	ann.post("/account/delete", fields{"password": password}).is(422).lacks("Try again in")
	ann.post("/account/delete", fields{"password": password}).is(422, "not your current", "Try again in 5 seconds")
}

func TestVisitorsOwnScriptIsWelcome(t *testing.T) {
	t.Parallel()
	s := startSite(t, apptest.Embedded(t))
	for name, otherSpelling := range map[string]string{"〇〇七": "〇〇七", "علی\u200cرضا": "علیرضا", "ශ්\u200dරී": "ශ්රී"} {
		typed := fields{"username": name, "email": otherSpelling + "@example.com", "password": password}
		if name == otherSpelling {
			typed["email"] = "bond@example.com"
		}
		visit(t, s.URL).post("/signup", typed).leadsTo("/account").is(http.StatusOK, name)
		visit(t, s.URL).signIn(otherSpelling, password).redirectsTo("/account")
		visit(t, s.URL).get("/u/" + otherSpelling + "/").is(http.StatusSeeOther)
	}
}

func TestVisitorTellsTwoSessionsOfOneBrowserApart(t *testing.T) {
	t.Parallel()
	ann := visit(t, startSite(t, apptest.Embedded(t)).URL).signUp("ann")
	ann.signIn("ann", password)
	account := ann.get("/account")
	if first := textOf(account.element("id", "session-0")); first == textOf(account.element("id", "session-1")) {
		t.Errorf("both read %q", first)
	}
}

func TestVisitorCancelsAndDeletesOnAFullRedis(t *testing.T) {
	t.Parallel()
	config, redis := apptest.Embedded(t), testenv.Redis(t)
	config.Redis, config.MySQL = redis.URL(), testenv.Database(t)
	s := startSite(t, config)
	account := visit(t, s.URL).with("X-Forwarded-For", "192.0.2.7").signUp("ann").askForEmail("nan@example.com", password)
	s.link(t, "nan@example.com", "/verify")
	must(t, testenv.RedisClient(t, redis).ConfigSet(t.Context(), "maxmemory", "1").Err())

	account.submit("/account/cancel-email", nil).leadsTo("/account").lacks("nan@")
	account.submit("/account/delete", fields{"password": otherPassword}).is(422, "not your current")
	account.submit("/account/delete", fields{"password": password}).leadsTo("/signup").is(http.StatusOK, "is deleted")
}
