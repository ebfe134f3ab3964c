package handlers_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"roster/internal/apptest"
	"roster/internal/limits"
)

func TestSigningUpSignsYouInUntilYouSignOut(t *testing.T) {
	t.Parallel()
	ann := visit(t, apptest.Start(t, apptest.Embedded(t)).URL)

	account := ann.get("/").leadsTo("/signup").submit("/signup", details("ann")).leadsTo("/account")
	account.is(http.StatusOK, "Your account is ready", "ann@example.com", "Not confirmed")
	ann.get("/").leadsTo("/account").lacks("Your account is ready")
	ann.get("/signin").redirectsTo("/account")

	confirmation := ann.get("/signout").is(http.StatusOK, "as ann")
	signedOut := confirmation.submit("/signout", nil)
	if cookie := signedOut.cookie("roster_session"); cookie == nil || cookie.MaxAge >= 0 {
		t.Errorf("the cookie was not dropped: %v", cookie)
	}
	signIn := signedOut.leadsTo("/signin").is(http.StatusOK, "You’re signed out")
	ann.get("/account").redirectsTo("/signin")

	token := signIn.submit("/signin", fields{"login": "ann", "password": password}).redirectsTo("/account").cookie("roster_session").Value
	ann.post("/signout", nil).redirectsTo("/signin")
	ann.with("Cookie", "roster_session="+token).get("/account").redirectsTo("/signin")
}

func TestRefusedSignUpKeepsAllButThePassword(t *testing.T) {
	t.Parallel()
	origin := apptest.Start(t, apptest.Embedded(t)).URL
	visit(t, origin).signUp("alice")

	for name, test := range map[string]struct {
		username, email, password string
		status                    int
		marked                    map[string]string
	}{
		"empty":                  {"", "", "", 422, fields{"username": "Enter a", "email": "Enter an", "password": "password"}},
		"two faults at once":     {"bob", "bob.example.com", "brief-one", 422, fields{"email": "name@example.com", "password": "at least 15"}},
		"name in another width":  {"Ａｌｉｃｅ", "bob@example.com", password, 409, fields{"username": "taken"}},
		"email in another case":  {"bob", " Alice@Example.com ", password, 409, fields{"email": "already has an account"}},
		"reserved name":          {"admin", "bob@example.com", password, 422, fields{"username": "reserved"}},
		"look-alike name":        {"\u0430lice", "bob@example.com", password, 422, fields{"username": "mixes scripts"}},
		"zero-width space":       {"bo\u200bb", "bob@example.com", password, 422, fields{"username": "invisible"}},
		"line break in an email": {"bob", "bob@example.com\nBcc: eve@example.com", password, 422, fields{"email": "line break"}},
		"pattern as a password":  {"bob", "bob@example.com", "aaaaaaaaaaaaaaaa", 422, fields{"password": "unrelated words"}},
		"markup":                 {`"><script>x()</script>`, `'"><b>`, password, 422, fields{"username": "only letters", "email": "name@example.com"}},
	} {
		t.Run(name, func(t *testing.T) {
			refused := visit(t, origin).get("/signup").
				submit("/signup", fields{"username": test.username, "email": test.email, "password": test.password}).
				is(test.status, "Error: ").lacks("<script>x", "<b>")
			for id, message := range test.marked {
				refused.marks(id, message)
			}
			if marked := strings.Count(refused.source, "aria-invalid"); marked != len(test.marked) {
				t.Errorf("%d fields are marked, want %d", marked, len(test.marked))
			}
			if kept := refused.form("/signup"); kept["username"] != test.username || kept["email"] != test.email || kept["password"] != "" {
				t.Errorf("the form holds %q", kept)
			}
			if test.password != "" {
				refused.lacks(test.password)
			}
		})
	}
}

func TestSignUpFormSentAgain(t *testing.T) {
	t.Parallel()
	ann := visit(t, apptest.Start(t, apptest.Embedded(t)).URL)
	tab, otherTab := ann.get("/signup"), ann.get("/signup")

	tab.submit("/signup", details("ann")).redirectsTo("/account")
	id := ann.get("/auth/check").header.Get("X-Roster-User-Id")
	tab.submit("/signup", details("ann")).redirectsTo("/account")
	ann.get("/auth/check").is(http.StatusOK).hasHeader("X-Roster-User-Id", id)

	changed := details("ann")
	changed["email"] = "ann@example.org"
	tab.submit("/signup", changed).is(422, "You already created an account with this username")
	tab.submit("/signup", details("annie")).redirectsTo("/account")

	otherTab.submit("/signup", details("ann")).is(http.StatusConflict).marks("username", "taken")
	otherTab.submit("/signup", details("bob")).redirectsTo("/account")
}

func TestSignIn(t *testing.T) {
	t.Parallel()
	instance := apptest.Start(t, apptest.Embedded(t))
	visit(t, instance.URL).signUp("Alice")
	visit(t, instance.URL).signUp("barred")
	must(t, instance.SetDisabled(t.Context(), "barred", true))

	for _, login := range []string{"Alice", " alice ", "Ａｌｉｃｅ", " ALICE@example.com "} {
		visit(t, instance.URL).signIn(login, password).leadsTo("/account").is(http.StatusOK, "Alice@example.com")
	}
	for _, test := range []struct {
		login, password string
		status          int
		text            string
	}{
		{"alice", otherPassword, 401, "don’t match an account"},
		{"nobody", password, 401, "don’t match an account"},
		{"barred", password, 403, "disabled"},
		{"", password, 422, "Enter your username"},
	} {
		refused := visit(t, instance.URL).signIn(test.login, test.password).is(test.status, test.text).lacks(test.password)
		if refused.form("/signin")["login"] != test.login || refused.cookie("roster_session") != nil {
			t.Errorf("%q: the login was lost, or a session began", test.login)
		}
	}
}

func TestRateLimitedFormSaysHowLongToWait(t *testing.T) {
	t.Parallel()
	config := apptest.Embedded(t)
	config.Limits.SignUps = limits.Rate{Count: 1, Period: time.Hour}
	remote := visit(t, apptest.Start(t, config).URL).with("X-Forwarded-For", "192.0.2.7").signUp("ann")

	refused := remote.post("/signup", details("bob")).is(http.StatusTooManyRequests, "Too many attempts", " minutes.")
	if refused.header.Get("Retry-After") == "" || refused.form("/signup")["username"] != "bob" {
		t.Errorf("Retry-After or the typed name is missing: %v", refused.header)
	}
}

func TestVerificationLinkIsSpentOnlyByItsForm(t *testing.T) {
	t.Parallel()
	s := startSite(t, apptest.Embedded(t))
	ann, phone := visit(t, s.URL).signUp("ann"), visit(t, s.URL)
	s.link(t, "ann@example.com", "/verify")
	ann.get("/account").submit("/account/verification", nil).leadsTo("/account").is(http.StatusOK, "A new link")
	link := s.link(t, "ann@example.com", "/verify")

	phone.get(link).is(http.StatusOK)
	ann.get("/account").is(http.StatusOK, "Not confirmed")
	opened := phone.get(link).is(http.StatusOK, "ann@example.com")
	opened.submit("/verify", nil).leadsTo("/signin").is(http.StatusOK, "is confirmed")
	ann.get("/account").is(http.StatusOK, "Confirmed").lacks("Send it again")

	phone.get("/verify").is(422, "no longer works", "Go to your account")
}

func TestPasswordReset(t *testing.T) {
	t.Parallel()
	s := startSite(t, apptest.Embedded(t))
	laptop, phone := visit(t, s.URL).signUp("ann"), visit(t, s.URL)

	forgot := phone.get("/forgot")
	forgot.submit("/forgot", fields{"email": "ann"}).is(422).marks("email", "name@example.com")
	unknown := forgot.submit("/forgot", fields{"email": "nobody@example.com"}).leadsTo("/forgot")
	known := forgot.submit("/forgot", fields{"email": " Ann@Example.com "}).leadsTo("/forgot").is(http.StatusOK, "Check your inbox")
	if known.source != unknown.source {
		t.Error("the page shows whether the address has an account")
	}

	refused := phone.get(s.link(t, "ann@example.com", "/reset")).is(http.StatusOK, "This is for ann").
		submit("/reset", fields{"password": "short"}).is(422).marks("password", "at least 15")
	refused.submit("/reset", fields{"password": otherPassword}).leadsTo("/account").is(http.StatusOK, "Your password is changed")
	refused.submit("/reset", fields{"password": password}).is(422, "already been used", "Get a new link")

	laptop.get("/account").redirectsTo("/signin")
	laptop.signIn("ann", password).is(http.StatusUnauthorized)
	laptop.signIn("ann", otherPassword).redirectsTo("/account")
}
