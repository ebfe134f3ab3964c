package handlers_test

import (
	"net/http"
	"strings"
	"testing"

	"roster/internal/apptest"
)

const thiefsPassword = "copper valley morning tram"

func (v *visitor) askForEmail(address, password string) *page {
	v.t.Helper()
	return v.get("/account").submit("/account/email", fields{"email": address, "password": password}).leadsTo("/account")
}

func (s site) changeEmail(t *testing.T, v *visitor, address, password string) {
	t.Helper()
	v.askForEmail(address, password)
	v.get(s.link(t, address, "/verify")).submit("/verify", nil).leadsTo("/account")
}

// steal is what a stranger can do with a link to a mistyped address.
func (s site) steal(t *testing.T, address string) *visitor {
	t.Helper()
	thief := visit(t, s.URL)
	thief.get(s.link(t, address, "/verify")).submit("/verify", nil).leadsTo("/signin")
	thief.post("/forgot", fields{"email": address})
	thief.get(s.link(t, address, "/reset")).submit("/reset", fields{"password": thiefsPassword}).leadsTo("/account")
	return thief
}

func TestVisitorCancelsAMistypedEmail(t *testing.T) {
	t.Parallel()
	s := startSite(t, apptest.Real(t))
	pat := s.confirmed(t, "pat")

	pat.askForEmail("pta@example.com", password)
	pending := pat.get("/account").is(http.StatusOK, "changes to pta@example.com", "Send it again", "Cancel the change")
	if notice := s.subject(t, "pat@example.com", "A change of your email address was requested"); !strings.Contains(notice, "pta@example.com") {
		t.Errorf("the old address was told: %s", notice)
	}
	first := s.link(t, "pta@example.com", "/verify")
	pending.submit("/account/verification", nil).leadsTo("/account").is(http.StatusOK, "on its way to pta@example.com")
	second := s.link(t, "pta@example.com", "/verify")
	visit(t, s.URL).get(first).is(http.StatusOK)

	for range 2 {
		pending.submit("/account/cancel-email", nil).leadsTo("/account").is(http.StatusOK, "Your email address is pat@example.com").lacks("pta@")
	}
	for _, link := range []string{first, second} {
		visit(t, s.URL).get(link).is(422, "It was cancelled")
	}
}

func TestVisitorTakesTheAccountBack(t *testing.T) {
	t.Parallel()
	s := startSite(t, apptest.Real(t))
	pat := s.confirmed(t, "pat")
	pat.askForEmail("pta@example.com", password).is(http.StatusOK, "pta@example.com")
	thief := s.steal(t, "pta@example.com")
	s.changeEmail(t, thief, "thief@example.com", thiefsPassword)
	thiefsUndo := s.link(t, "pta@example.com", "/reset")
	thief.askForEmail("thief@example.org", thiefsPassword)
	thiefsNext := s.link(t, "thief@example.org", "/verify")

	undo := pat.get(s.link(t, "pat@example.com", "/reset")).is(http.StatusOK, "Take your account back", "pat@example.com")
	undo.submit("/reset", fields{"password": "short"}).is(422)
	for range 2 {
		undo.submit("/reset", fields{"password": otherPassword}).leadsTo("/account").
			is(http.StatusOK, "yours again", "pat@example.com Confirmed").lacks("thief@")
	}

	thief.get("/account").redirectsTo("/signin")
	thief.signIn("pat", thiefsPassword).is(http.StatusUnauthorized)
	thief.get(thiefsUndo).is(422)
	thief.get(thiefsNext).is(422)
	undo.submit("/reset", fields{"password": password}).is(422, "no longer works")
}

func TestVisitorTakesTheAccountBackThoughTheAddressIsTaken(t *testing.T) {
	t.Parallel()
	s := startSite(t, apptest.Real(t))
	pat := s.confirmed(t, "pat")
	pat.askForEmail("pta@example.com", password).is(http.StatusOK, "pta@example.com")
	thief := s.steal(t, "pta@example.com")
	undo := s.link(t, "pat@example.com", "/reset")
	visit(t, s.URL).post("/signup", fields{"username": "blocker", "email": "pat@example.com", "password": password}).redirectsTo("/account")
	standIn := thief.get("/auth/check").header.Get("X-Roster-User-Id") + "@No-Email.invalid"
	visit(t, s.URL).post("/signup", fields{"username": "blocker2", "email": standIn, "password": password}).is(422)

	pat.get(undo).submit("/reset", fields{"password": otherPassword}).leadsTo("/account").
		is(http.StatusOK, "has taken your old address", "Add an email address").lacks("pta@", ".invalid")
	thief.signIn("pta@example.com", otherPassword).is(http.StatusUnauthorized)
	pat.askForEmail("tap@example.org", otherPassword).submit("/account/cancel-email", nil).leadsTo("/account").
		is(http.StatusOK, "has no email address").lacks(".invalid")
	s.changeEmail(t, pat, "pat@example.org", otherPassword)
	pat.get("/account").is(http.StatusOK, "pat@example.org Confirmed")
}

func TestVisitorWhoChangesBackGivesTheStrangerNoLink(t *testing.T) {
	t.Parallel()
	s := startSite(t, apptest.Embedded(t))
	pat := s.confirmed(t, "pat")
	pat.askForEmail("pta@example.com", password)
	stranger := visit(t, s.URL).with("Accept-Language", "zh-CN")
	stranger.get(s.link(t, "pta@example.com", "/verify")+"&lang=zh-CN").submit("/verify", nil).redirectsTo("/signin")
	s.subject(t, "pat@example.com", "Your email address was changed") // and not in the stranger's language

	s.changeEmail(t, pat, "pat@example.com", password)
	if notice := s.subject(t, "pta@example.com", "Your email address was changed"); strings.Contains(notice, "token=") {
		t.Errorf("the stranger got: %s", notice)
	}
}

func TestUndoLinkWaitsWhileTheAccountIsDisabled(t *testing.T) {
	t.Parallel()
	s := startSite(t, apptest.Embedded(t))
	pat := s.confirmed(t, "pat")
	s.changeEmail(t, pat, "pta@example.com", password)
	undo := pat.get(s.link(t, "pat@example.com", "/reset"))

	must(t, s.SetDisabled(t.Context(), "pat", true))
	undo.submit("/reset", fields{"password": otherPassword}).is(http.StatusForbidden, "disabled")
	must(t, s.SetDisabled(t.Context(), "pat", false))
	undo.submit("/reset", fields{"password": otherPassword}).leadsTo("/account").is(http.StatusOK, "yours again")
}

func TestVisitorsUnconfirmedAddressLearnsNothing(t *testing.T) {
	t.Parallel()
	s := startSite(t, apptest.Embedded(t))
	ann := visit(t, s.URL).signUp("typo")
	s.link(t, "typo@example.com", "/verify")
	s.changeEmail(t, ann, "ann@example.com", password)

	if next := s.mail.Wait(t, "typo@example.com"); next.Subject != "Your email address was changed" || strings.Contains(next.Text, "ann@") || strings.Contains(next.Text, "token=") {
		t.Errorf("it got %+v", next)
	}
}

func TestVisitorCannotClaimAnAddressByALookAlike(t *testing.T) {
	t.Parallel()
	s := startSite(t, apptest.Embedded(t))
	const kelvin = "\u212aate@example.com"
	other := visit(t, s.URL)
	other.post("/signup", fields{"username": "other", "email": kelvin, "password": password}).is(422).marks("email", "only looks like")
	other.signUp("other").post("/account/email", fields{"email": kelvin, "password": password}).is(422).marks("email-email", "only looks like")
	visit(t, s.URL).signUp("kate")
}

func TestVisitorCorrectsAnAddressAfterManyResends(t *testing.T) {
	t.Parallel()
	s := startSite(t, apptest.Embedded(t))
	ann := visit(t, s.URL).signUp("typo")
	pressUntilRefused := func(allowed int, sentTo string) {
		account := ann.get("/account")
		for range allowed {
			account.submit("/account/verification", nil).leadsTo("/account").is(http.StatusOK, "on its way to "+sentTo)
		}
		account.submit("/account/verification", nil).is(http.StatusTooManyRequests, "Too many attempts")
	}
	pressUntilRefused(5, "typo@example.com")
	ann.askForEmail("ann@example.org", password)
	s.link(t, "ann@example.org", "/verify")
	pressUntilRefused(4, "ann@example.org")
	s.link(t, "ann@example.org", "/verify")
	ann.askForEmail("ann@example.com", password).is(http.StatusOK, "changes to ann@example.com").lacks("ann@example.org")
}

func TestVisitorOpensAnotherAccountsLink(t *testing.T) {
	t.Parallel()
	s := startSite(t, apptest.Real(t))
	dan, eve := visit(t, s.URL).signUp("dan"), visit(t, s.URL).signUp("eve")
	link := s.link(t, "dan@example.com", "/verify")

	eve.get(link).submit("/verify", nil).leadsTo("/account").is(http.StatusOK, "dan@example.com is confirmed as the email address of dan", "Not confirmed")
	dan.get(link).leadsTo("/account").is(http.StatusOK, "dan@example.com is already confirmed")
	visit(t, s.URL).get(link).leadsTo("/signin").is(http.StatusOK, "already confirmed")

	s.changeEmail(t, dan, "dan@example.org", password)
	dan.get(link).is(422, "already been used")
}

func TestVisitorsMailFollowsTheChosenLanguage(t *testing.T) {
	t.Parallel()
	s := startSite(t, apptest.Embedded(t))
	ann := visit(t, s.URL).signUp("ann")
	if link := s.link(t, "ann@example.com", "/verify"); strings.Contains(link, "lang=") {
		t.Errorf("nothing was chosen, but the link is %s", link)
	}
	ann.get("/account").switchTo("zh-CN", nil).is(http.StatusOK, "公开资料")

	englishPhone := visit(t, s.URL).with("Accept-Language", "en")
	englishPhone.post("/forgot", details("ann"))
	englishPhone.get(s.link(t, "ann@example.com", "/reset")).is(http.StatusOK, "设置新密码").submit("/reset", fields{"password": otherPassword})
	s.subject(t, "ann@example.com", "您的密码已更改")
}
