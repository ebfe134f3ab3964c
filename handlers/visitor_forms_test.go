package handlers_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"roster/internal/apptest"
	"roster/internal/testenv"
)

// signInBehind changes the browser's session, as another tab would, and leaves the page as it is.
func (b tab) signInBehind(origin, name string) {
	b.t.Helper()
	ctx, closeTab := chromedp.NewContext(b.ctx)
	defer closeTab()
	other := tab{b.t, ctx}
	other.open(origin + "/signout")
	other.submit("/signout")
	if name != "" {
		other.signIn(name, password)
	}
}

func TestVisitorWithAStaleTab(t *testing.T) {
	inChromium(t, func(t *testing.T, b tab, _ bool) {
		s := startSite(t, apptest.Embedded(t))
		visit(t, s.URL).signUp("dan")
		eve := visit(t, s.URL).signUp("eve")
		b.open(s.URL + "/signin")
		b.signIn("dan", password)

		b.fill("profile-bio", "Dan’s own words.")
		b.signInBehind(s.URL, "eve")
		b.submit("/account/profile")
		b.shows("/account/profile", "That page was for dan, but this browser is now signed in as eve")
		eve.get("/u/eve").lacks("own words")
		b.signIn("dan", password)
		b.submit("/account/profile")
		eve.get("/u/dan").is(http.StatusOK, "Dan’s own words.")

		b.fill("delete-password", password)
		b.signInBehind(s.URL, "eve")
		b.submit("/account/delete")
		b.shows("/account/delete", "Nothing was changed")
		eve.get("/account").is(http.StatusOK, "eve@example.com")
	})
}

func TestVisitorsFormsAreAllBoundToTheirAccount(t *testing.T) {
	t.Parallel()
	s := startSite(t, apptest.Embedded(t))
	visit(t, s.URL).signUp("eve")
	browser := visit(t, s.URL).signUp("dan")
	visit(t, s.URL).signIn("dan", password)
	stale := browser.post("/account/email", fields{"email": "dan@example.org", "password": password}).leadsTo("/account")
	browser.signIn("eve", password)

	forms := 0
	for node := range stale.root.Descendants() {
		if node.Data == "form" {
			forms++
			stale.submit(attribute(node, "action"), nil).is(http.StatusConflict, "was for dan", "signed in as eve")
		}
	}
	if forms < 8 {
		t.Errorf("the page has only %d forms", forms)
	}
	// Signing in as a third party hands the text to nobody.
	stale.submit("/account/profile", fields{"bio": "Dan’s."}).submit("/signin", fields{"login": "eve", "password": password}).
		leadsTo("/account").is(http.StatusOK, "Nothing was changed").lacks("Dan’s.")
}

func TestVisitorKeepsWhatWasTyped(t *testing.T) {
	inChromium(t, func(t *testing.T, b tab, scripts bool) {
		s := startSite(t, apptest.Embedded(t))
		b.open(s.URL + "/signup")
		b.fill("username", "jo")
		b.fill("email", "jo@straße.example")
		b.fill("password", password)
		b.follow(".language")
		b.expect("username.value + ' ' + email.value + ' ' + password.value", "jo jo@straße.example ")
		b.shows("/signup", "请重新输入密码")
		// Enter must press the form's own button, and not the switch.
		_, err := chromedp.RunResponse(b.ctx, chromedp.SendKeys(chromedp.CSS("#password"), password+"\r"))
		must(t, err)
		b.shows("/account", "jo@straße.example")

		b.fill("profile-bio", "Two\rlines.")
		b.fill("email-email", "jo@example.org")
		b.follow(".language")
		b.shows("/account/profile", "Public profile")
		b.expect(`document.getElementById("profile-bio").value`, "Two\nlines.")
		b.expect(`document.getElementById("email-email").value != ""`, strconv.FormatBool(scripts))
		visit(t, s.URL).get("/u/jo").lacks("lines.")

		b.signInBehind(s.URL, "")
		b.submit("/account/profile")
		b.shows("/account/profile", "Your session had ended")
		b.shows("/account/profile", "Two\nlines.")
		b.signIn("jo", otherPassword)
		b.follow(".language")
		b.signIn("jo", password)
		b.submit("/account/profile")
		visit(t, s.URL).get("/u/jo").is(http.StatusOK, "Two lines.")
	})
}

func TestBackWorksAfterTheLanguageSwitch(t *testing.T) {
	inChromium(t, func(t *testing.T, b tab, scripts bool) {
		s := startSite(t, apptest.Embedded(t))
		b.open(s.URL + "/signup")
		// Without a script, a browser asks before it goes back to a page with posted text.
		if scripts {
			b.fill("username", "jo")
		}
		b.follow(".language")
		b.follow(`a[href="/signin"]`)
		b.eval("history.back()")
		b.await(`document.querySelector("h1")?.innerText == "创建账号"`)
	})
}

func TestVisitorWhoseSessionEndedIsToldWhatHappened(t *testing.T) {
	t.Parallel()
	s := startSite(t, apptest.Embedded(t))
	ann := visit(t, s.URL).signUp("ann")
	account := ann.get("/account")
	ann.post("/signout", nil)

	account.submit("/account/delete", fields{"password": password}).is(http.StatusUnauthorized, "nothing was changed or deleted").lacks(password).
		submit("/signin", fields{"password": password}).is(http.StatusOK, "Nothing has been changed yet").lacks(password)
	for range 2 {
		account.submit("/account/delete", fields{"password": password}).leadsTo("/signup").is(http.StatusOK, "Your account is deleted")
	}
	s.subject(t, "ann@example.com", "Your account was deleted")
}

func TestVisitorSavesOnlyTheFieldsThatChanged(t *testing.T) {
	t.Parallel()
	s := startSite(t, apptest.Real(t))
	ann := visit(t, s.URL).signUp("ann")
	laptop := ann.post("/account/profile", fields{"display_name": "Ann", "bio": "Old\r\nbio."}).leadsTo("/account")
	phone := ann.get("/account")

	laptop.submit("/account/profile", fields{"bio": "New bio.", "website": "https://example.com"}).redirectsTo("/account")
	phone.submit("/account/profile", fields{"display_name": strings.Repeat("a", 81), "bio": "Old\r\nbio."}).is(422).
		submit("/account/profile", fields{"display_name": ""}).leadsTo("/account").
		holds("/account/profile", fields{"display_name": "", "bio": "New bio.", "website": "https://example.com"})
}

// slowLink passes requests on at once, but can hold back the answer to one form.
type slowLink struct {
	url      string
	holdNext atomic.Pointer[chan struct{}]
	answered atomic.Int64
}

func startSlowLink(t *testing.T, origin string) *slowLink {
	target, err := url.Parse(origin)
	must(t, err)
	link, proxy := &slowLink{}, httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(answer *http.Response) error {
		if answer.Request.Method == http.MethodPost {
			hold := link.holdNext.Swap(nil)
			if link.answered.Add(1); hold != nil {
				select {
				case <-*hold:
				case <-answer.Request.Context().Done():
				}
			}
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	link.url = server.URL
	return link
}

// clickTwice clicks again when the first click has been carried out, but not answered.
func (b tab) clickTwice(link *slowLink, action string, scripts bool) {
	b.t.Helper()
	hold, before := make(chan struct{}), link.answered.Load()
	link.holdNext.Store(&hold)
	seen := strings.Fields(b.eval(`(button => {
		button.scrollIntoView({block: "center"}); button.click();
		const box = button.getBoundingClientRect();
		return [Math.round(box.x + 20), Math.round(box.y + 20), button.ariaBusy == "true"].join(" ");
	})(document.querySelector('form[action="` + action + `"] [type=submit]'))`))
	if seen[2] != strconv.FormatBool(scripts) {
		b.t.Errorf("the button is busy: %s", seen[2])
	}
	testenv.Eventually(b.t, "the first click is carried out", func() bool { return link.answered.Load() > before })
	x, _ := strconv.ParseFloat(seen[0], 64)
	y, _ := strconv.ParseFloat(seen[1], 64)
	result(b, chromedp.MouseClickXY(x, y))
	if !scripts {
		testenv.Eventually(b.t, "the second click is answered", func() bool { return link.answered.Load() > before+1 })
	}
	close(hold)
	b.await(`!document.querySelector("[type=password]")?.value`)
}

func TestVisitorClicksTwiceOnASlowLink(t *testing.T) {
	inChromium(t, func(t *testing.T, b tab, scripts bool) {
		s := startSite(t, apptest.Embedded(t))
		link := startSlowLink(t, s.URL)
		visit(t, s.URL).signUp("ann").post("/forgot", details("ann"))

		b.open(link.url + s.link(t, "ann@example.com", "/reset"))
		b.fill("password", otherPassword)
		b.clickTwice(link, "/reset", scripts)
		b.shows("/account", "Your password is changed")

		b.open(link.url + "/account")
		b.fill("email-password", "only to tell this page from the next")
		b.fill("password-current_password", otherPassword)
		b.fill("password-new_password", password)
		b.clickTwice(link, "/account/password", scripts)
		b.shows("/account", "Your password is changed")
	})
}

func TestVisitorsClicksThatRaceAllSucceed(t *testing.T) {
	t.Parallel()
	s := startSite(t, apptest.Real(t))
	ann := visit(t, s.URL).signUp("ann")
	atOnce := func(shown *page, action string, typed fields, destination string) {
		var clicks sync.WaitGroup
		answers := make([]*page, 3)
		for i := range answers {
			clicks.Go(func() { answers[i] = shown.submit(action, typed) })
		}
		clicks.Wait()
		for _, answer := range answers {
			answer.redirectsTo(destination)
		}
	}
	atOnce(ann.get(s.link(t, "ann@example.com", "/verify")), "/verify", nil, "/account")
	before := ann.get("/account")
	atOnce(before, "/account/password", fields{"current_password": password, "new_password": otherPassword}, "/account")
	before.submit("/account/password", fields{"current_password": password, "new_password": password + " again"}).is(422, "not your current")

	ann.post("/forgot", details("ann"))
	reset := ann.get(s.link(t, "ann@example.com", "/reset"))
	atOnce(reset, "/reset", fields{"password": password}, "/account")
	// Neither the used link nor the password is enough for a repeat.
	reset.submit("/reset", fields{"password": otherPassword}).is(422, "already been used")
	reset.submit("/reset", fields{"password": password, "token": reset.form("/reset")["token"] + "A"}).is(422, "no longer works")
	atOnce(ann.get("/account"), "/account/delete", fields{"password": password}, "/signup")
}
