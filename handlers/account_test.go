package handlers_test

import (
	"net/http"
	"strings"
	"testing"

	"roster/internal/apptest"
	"roster/models"
)

func TestRefusedAccountFormsMarkOnlyTheirOwnFields(t *testing.T) {
	t.Parallel()
	origin := apptest.Start(t, apptest.Embedded(t)).URL
	visit(t, origin).signUp("bob")
	ann := visit(t, origin).signUp("ann")
	account := ann.post("/account/profile", fields{"bio": "Kept."}).leadsTo("/account")

	for _, test := range []struct {
		action      string
		typed       fields
		status      int
		id, message string
	}{
		{"/account/profile", fields{"display_name": "Ann", "website": "javascript:alert(1)"}, 422, "profile-website", "like https://"},
		{"/account/email", fields{"email": "ann@example.org", "password": otherPassword}, 422, "email-password", "not your current"},
		{"/account/email", fields{"email": "bob@example.com", "password": password}, 409, "email-email", "already has an account"},
		{"/account/password", fields{"current_password": otherPassword, "new_password": otherPassword}, 422, "password-current_password", "not your current"},
		{"/account/password", fields{"current_password": password, "new_password": "brief-one"}, 422, "password-new_password", "at least 15"},
		{"/account/delete", fields{"password": otherPassword}, 422, "delete-password", "not your current"},
	} {
		refused := account.submit(test.action, test.typed).is(test.status).marks(test.id, test.message).lacks(password, otherPassword, "brief-one")
		if marked := strings.Count(refused.source, "aria-invalid"); marked != 1 {
			t.Errorf("%s: %d fields are marked", test.id, marked)
		}
		for name, value := range test.typed {
			if kept := refused.form(test.action)[name]; kept != value && !strings.Contains(name, "password") {
				t.Errorf("%s: %s holds %q, want %q", test.id, name, kept, value)
			}
		}
		if bio := refused.form("/account/profile")["bio"]; bio != "Kept." {
			t.Errorf("%s: the bio is %q", test.id, bio)
		}
		ann.get(test.action).redirectsTo(strings.Replace(test.action, "/account/", "/account#", 1))
		visit(t, origin).post(test.action, test.typed).redirectsTo("/signin")
	}
}

func TestProfileTextStaysText(t *testing.T) {
	t.Parallel()
	instance := apptest.Start(t, apptest.Embedded(t))
	owner, stranger := visit(t, instance.URL).signUp("张伟"), visit(t, instance.URL)
	stranger.get("/u/张伟").is(http.StatusOK, "@张伟", "No bio yet")

	typed := fields{"display_name": "</title><script>x()</script>", "bio": "</textarea><b>{{.}}\nline two", "website": `https://example.com/"onclick="x()`}
	account := owner.get("/account").submit("/account/profile", typed).leadsTo("/account").is(http.StatusOK, "Your profile is saved")
	account.holds("/account/profile", typed)
	account.element("href", "/u/%E5%BC%A0%E4%BC%9F")
	public := stranger.get("/u/张伟").is(http.StatusOK, typed["display_name"], "</textarea><b>{{.}} line two")
	for _, shown := range []*page{account, public} {
		shown.lacks("<script>x", "<b>", `"onclick`, "ZgotmplZ")
	}
	public.lacks("@example.com")
	if status := public.header.Get("Cache-Status"); !strings.HasPrefix(status, "roster; ") {
		t.Errorf("Cache-Status is %q", status)
	}

	must(t, instance.SetDisabled(t.Context(), "张伟", true))
	stranger.get("/u/张伟").is(http.StatusNotFound, "Page not found")
	if disabled, unknown := stranger.get("/api/v1/profiles/张伟"), stranger.get("/api/v1/profiles/nobody"); disabled.source != unknown.source {
		t.Errorf("a disabled account gives %s, and an unknown one %s", disabled.source, unknown.source)
	}
}

func TestImportedProfileThatBreaksTheRulesDoesNoHarm(t *testing.T) {
	t.Parallel()
	instance := apptest.Start(t, apptest.Embedded(t))
	ann := visit(t, instance.URL).signUp("ann")
	imported := models.Profile{DisplayName: "\u200d", Website: "https://bank.example@evil.example/"}
	must(t, instance.Profiles.AddMissing(t.Context(), map[string]models.Profile{ann.get("/auth/check").header.Get("X-Roster-User-Id"): imported}))

	ann.get("/account").submit("/account/profile", fields{"bio": "Only this is new."}).redirectsTo("/account")
	if shown := textOf(ann.get("/u/ann").is(http.StatusOK, "evil.example").lacks("\u200d").root); strings.Contains(shown, "bank.example") {
		t.Errorf("the profile shows %s", shown)
	}
}

func TestEndingOtherSessions(t *testing.T) {
	t.Parallel()
	origin := apptest.Start(t, apptest.Embedded(t)).URL
	laptop := visit(t, origin).signUp("ann")
	phone := visit(t, origin).with("User-Agent", "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 Chrome/130.0.0.0 Mobile Safari/537.36")
	phone.signIn("ann", password).redirectsTo("/account")

	account := laptop.get("/account").is(http.StatusOK, "This device", "Chrome on Android")
	for range 2 {
		account.submit("/account/sessions", nil).leadsTo("/account").is(http.StatusOK, "That session has ended").lacks("Android")
	}
	phone.get("/account").redirectsTo("/signin")

	phone.signIn("ann", password).redirectsTo("/account")
	laptop.get("/.well-known/change-password").redirectsTo("/account#password")
	account.submit("/account/password", fields{"current_password": password, "new_password": otherPassword}).
		leadsTo("/account").is(http.StatusOK, "Your password is changed")
	phone.get("/account").redirectsTo("/signin")
	phone.signIn("ann", otherPassword).redirectsTo("/account")
}

func TestNewEmailTakenBeforeItIsConfirmed(t *testing.T) {
	t.Parallel()
	s := startSite(t, apptest.Embedded(t))
	ann := visit(t, s.URL).signUp("ann")
	ann.post("/account/email", fields{"email": "bob@example.com", "password": password}).leadsTo("/account").is(http.StatusOK, "We sent a link")
	opened := ann.get(s.link(t, "bob@example.com", "/verify")).is(http.StatusOK, "bob@example.com")

	visit(t, s.URL).signUp("bob")
	opened.submit("/verify", nil).is(http.StatusConflict, "Another account now has")
	ann.get("/account").is(http.StatusOK, "ann@example.com")
}

func TestDeletedAccountLeavesNothingToTheNextOwner(t *testing.T) {
	t.Parallel()
	origin := apptest.Start(t, apptest.Embedded(t)).URL
	first := visit(t, origin).signUp("ann")
	first.post("/account/profile", fields{"bio": "The first Ann."}).redirectsTo("/account")
	first.get("/u/ann").is(http.StatusOK, "The first Ann.")

	first.get("/account").submit("/account/delete", fields{"password": password}).leadsTo("/signup").is(http.StatusOK, "Your account is deleted")
	first.get("/").redirectsTo("/signup")
	first.get("/u/ann").is(http.StatusNotFound)
	visit(t, origin).signUp("ann").get("/u/ann").is(http.StatusOK).lacks("The first Ann.")
}
