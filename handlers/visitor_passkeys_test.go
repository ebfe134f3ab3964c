package handlers_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/webauthn"
	"github.com/chromedp/chromedp"

	"roster/internal/apptest"
	"roster/internal/testenv"
	"roster/internal/testenv/passkey"
)

// plugIn gives the tab one of Chromium's virtual authenticators, which agrees to every prompt.
func (b tab) plugIn() webauthn.AuthenticatorID {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, webauthn.Enable, webauthn.EnableParams{})
	must(b.t, err)
	added, err := chromedp.Call(b.ctx, webauthn.AddVirtualAuthenticator, webauthn.AddVirtualAuthenticatorParams{Options: &webauthn.VirtualAuthenticatorOptions{
		Protocol: webauthn.AuthenticatorProtocolCtap2, Transport: webauthn.AuthenticatorTransportInternal,
		HasResidentKey: true, HasUserVerification: true, IsUserVerified: true, AutomaticPresenceSimulation: true,
	}})
	must(b.t, err)
	return added.AuthenticatorID
}

func (b tab) unplug(device webauthn.AuthenticatorID) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, webauthn.RemoveVirtualAuthenticator, webauthn.RemoveVirtualAuthenticatorParams{AuthenticatorID: device})
	must(b.t, err)
}

func (b tab) letVerify(device webauthn.AuthenticatorID, verifies bool) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, webauthn.SetUserVerified, webauthn.SetUserVerifiedParams{AuthenticatorID: device, IsUserVerified: verifies})
	must(b.t, err)
}

// withoutAutofill lasts until a page sets localStorage.autofill. The virtual authenticator
// would pick its passkey from the login field's list as soon as the page opens.
func (b tab) withoutAutofill() {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, cdppage.AddScriptToEvaluateOnNewDocument, cdppage.AddScriptToEvaluateOnNewDocumentParams{
		Source: `if (!localStorage.autofill) PublicKeyCredential.isConditionalMediationAvailable = async () => false`,
	})
	must(b.t, err)
}

// press clicks, and waits for something that only the outcome shows.
func (b tab) press(selector, outcome string) {
	b.t.Helper()
	b.await("true")
	b.eval(`document.querySelectorAll("[role=alert], [role=status]").forEach(e => e.remove())`)
	result(b, chromedp.Click(chromedp.CSS(selector)))
	b.await(fmt.Sprintf("document.querySelector(%q) != null", outcome))
}

const (
	passkeyButton = "button[data-passkey]"
	goodNews      = ".banner.good"
	accountPage   = ".identity"
)

func (b tab) passkeyNames() string {
	return b.eval(`[...document.querySelectorAll(".passkey bdi")].map(name => name.innerText)`)
}

func TestPasskeysInChromium(t *testing.T) {
	for language, firstName := range map[string]string{"en": "Chrome on Linux", "zh-CN": "Linux 上的 Chrome"} {
		t.Run(language, func(t *testing.T) {
			config := apptest.Real(t)
			config.Durability = "backup"
			b, s := phone(t), startSite(t, config)
			look := func(page string) { b.inspect("passkey-" + page + "-" + language) }
			first := b.plugIn()
			b.withoutAutofill()

			b.open(s.URL + "/signup?lang=" + language)
			b.fill("username", "ann")
			b.fill("email", "ann@example")
			b.press(passkeyButton, "#email[aria-invalid=true]")
			b.expect(`username.value + " " + password.ariaInvalid + " " + document.activeElement.role`, "ann null alert")
			look("refused")
			b.eval(`email.value = "ann@example.com"`)
			b.letVerify(first, false)
			b.press(passkeyButton, "#passkey-note")
			b.expect(`document.querySelector("[aria-invalid=true]")`, "null")
			look("cancelled")
			b.letVerify(first, true)
			b.eval(`window.fetch = undefined`) // the cancelled prompt is shown again
			b.press(passkeyButton, accountPage)
			b.expect(`document.querySelector("[name=password], [name=current_password]")`, "null")

			b.submit("/signout")
			look("signin")
			b.press(passkeyButton, accountPage)
			b.press(passkeyButton, "#passkey-note") // this device has one already
			b.unplug(first)
			b.plugIn()
			b.fill("passkeys-name", "<b>Work</b> "+strings.Repeat("m", 50))
			b.press(passkeyButton, goodNews)
			b.press(".passkey summary", ".passkey[open]")
			look("account")
			if got, want := b.passkeyNames(), firstName+",<b>Work</b> "+strings.Repeat("m", 50); got != want {
				t.Errorf("the passkeys are %q, want %q", got, want)
			}
			b.press(".passkey[open] .danger", goodNews)
			b.press(".passkey summary", ".passkey[open] > .note")
			b.eval(`document.getElementById("rename-passkey-0-name").value = "Laptop"`)
			b.press(".passkey[open] button", goodNews)

			must(t, s.Redis.FlushAll(t.Context()).Err())
			must(t, s.AwaitReady(t.Context()))
			b.eval(`localStorage.autofill = "on"`)
			result(b, chromedp.Evaluate[bool](`location.href = "/signin?next=%2Faccount%23passkeys", true`))
			b.await(`location.hash == "#passkeys" && document.querySelector(".passkey bdi")?.innerText == "Laptop"`)

			// Deleting always asks for the passkey.
			b.eval(`localStorage.autofill = "", navigator.credentials.get = () => Promise.reject(new DOMException("", "NotAllowedError"))`)
			b.press("#delete .danger", "#passkey-note")
			b.open(s.URL + "/account")
			b.press("#delete .danger", "#typed[action='/signup']")
		})
	}
}

func TestAStalePasskeySessionAsksAgainInChromium(t *testing.T) {
	b, s := tab{t, testenv.Browser(t)}, startSite(t, apptest.Embedded(t))
	b.plugIn()
	b.withoutAutofill()
	b.open(s.URL + "/signup?next=/account")
	// Some password managers return a credential on which this throws.
	b.eval(`PublicKeyCredential.prototype.toJSON = () => { throw new TypeError("Illegal invocation") }`)
	b.fill("username", "ann")
	b.fill("email", "ann@example.com")
	b.eval(`[1, 2].forEach(() => document.querySelector("[data-passkey]").click())`)
	b.await(`location.pathname == "/account"`)
	if asked := s.Redis.Keys(t.Context(), "{roster}:challenge:*").Val(); len(asked) != 1 {
		t.Errorf("a double click asked for %d prompts", len(asked))
	}
	b.eval(`window.left = false, history.back()`)
	b.await(`window.left === undefined && location.pathname == "/account"`)

	const sessions = "{roster}:sessions:ann"
	for id, session := range s.Redis.HGetAll(t.Context(), sessions).Val() {
		must(t, s.Redis.HSet(t.Context(), sessions, id, strings.Replace(session, `"passkey_used":`, `"passkey_used":-`, 1)).Err())
	}
	b.open(s.URL + "/account")
	b.fill("password-new_password", password)
	b.press("#password [type=submit]", goodNews)
	b.shows("/account", "Your password is set")

	// The session ends while the page is open, and the refusal replaces the page.
	b.fill("passkeys-password", password)
	must(t, s.Redis.Del(t.Context(), sessions).Err())
	b.press(passkeyButton, "#login")
	b.press(passkeyButton, accountPage)
	b.shows("/signin", "Nothing has been changed yet")
	b.press(passkeyButton, "#passkeys-password[aria-invalid=true]")
}

// answer does what passkeys.js does with a form, and returns the fields to send.
func (p *page) answer(action string, typed fields, with func(passkey.Prompt) (passkey.Answer, error)) fields {
	p.t.Helper()
	values := p.form(action)
	maps.Copy(values, typed)
	values["passkey"] = "prompt"
	var prompt passkey.Prompt
	must(p.t, json.Unmarshal([]byte(p.post(action, values).is(http.StatusOK).source), &prompt))
	answer, err := with(prompt)
	must(p.t, err)
	delete(values, "passkey")
	values["challenge_id"], values["credential"] = answer.ChallengeID, string(answer.Credential)
	return values
}

func (s site) passkeyOwner(t *testing.T, name string) (*visitor, *passkey.Device) {
	v, device := visit(t, s.URL), passkey.NewDevice(s.URL)
	v.post("/signup", v.get("/signup").answer("/signup", details(name), device.Create)).leadsTo("/account")
	return v, device
}

func TestAPasskeySignUpIsSentAgainAfterAnOutage(t *testing.T) {
	t.Parallel()
	config, mysql := apptest.BehindProxy(t, apptest.Real(t))
	config.Durability = "backup"
	s := startSite(t, config)
	ann := visit(t, s.URL)
	sent := ann.get("/signup").answer("/signup", details("ann"), passkey.NewDevice(s.URL).Create)
	mysql.Cut()
	refused := ann.post("/signup", sent).is(http.StatusServiceUnavailable, "may have been saved")
	mysql.Heal()
	again, button := refused.form("/signup"), refused.element("data-passkey", "create")
	again["challenge_id"], again["credential"] = attribute(button, "data-challenge"), attribute(button, "data-credential")
	testenv.Eventually(t, "the second try signs in", func() bool { return ann.post("/signup", again).status == http.StatusSeeOther })
	ann.get("/account").is(http.StatusOK, "ann@example.com")
}

func TestPasskeyFormsInStaleTabs(t *testing.T) {
	t.Parallel()
	s := startSite(t, apptest.Embedded(t))
	ann, _ := s.passkeyOwner(t, "ann")
	added := ann.get("/account").answer("/account/passkeys", nil, passkey.NewDevice(s.URL).Create)
	stale := ann.post("/account/passkeys", added).leadsTo("/account")
	ann.post("/account/passkeys", added).is(http.StatusUnprocessableEntity, "already used")
	ann.post("/account/passkeys", fields{"passkey": "prompt", "name": strings.Repeat("m", 65)}).marks("passkeys-name", "at most 64")

	for range 2 {
		stale.submit("/account/remove-passkey", nil).leadsTo("/account").is(http.StatusOK, "is removed", "only way in")
	}
	stale.submit("/account/rename-passkey", fields{"name": "x"}).leadsTo("/account").is(http.StatusOK, "already been removed")
	last := ann.get("/account").form("/account/rename-passkey")
	ann.post("/account/remove-passkey", last).leadsTo("/account").is(http.StatusOK, "so it was not removed")

	// Another account's passkey confirms nothing.
	_, bobs := s.passkeyOwner(t, "bob")
	ann.post("/account/reconfirm", ann.get("/account").answer("/account/reconfirm", nil, bobs.Sign)).is(http.StatusUnauthorized, "doesn’t belong")
}

func TestReconfirmingReplacesTheSession(t *testing.T) {
	t.Parallel()
	s := startSite(t, apptest.Embedded(t))
	ann, device := s.passkeyOwner(t, "ann")
	ann.post("/account/reconfirm", ann.get("/account").answer("/account/reconfirm", nil, device.Sign)).is(http.StatusOK)
	ann.get("/account").is(http.StatusOK, "This device").lacks("End session")
}

func TestFactorsAreOfferedOnlyWhereTheyWork(t *testing.T) {
	t.Parallel()
	config := apptest.Real(t)
	config.BaseURL, config.SecretKeys = "http://example.com", nil
	ann := visit(t, apptest.Start(t, config).URL)
	ann.get("/signup").lacks("asskey")
	ann.get("/signin").lacks("asskey", "webauthn")
	ann.signUp("ann").get("/account").lacks("asskey", "uthenticator")
}
