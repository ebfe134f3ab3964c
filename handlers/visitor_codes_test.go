package handlers_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"roster/internal/apptest"
	"roster/internal/limits"
	"roster/internal/testenv"
)

var recoveryCode = regexp.MustCompile(`\b[A-Z2-7]{8}-[A-Z2-7]{8}\b`)

func TestCodesInChromium(t *testing.T) {
	for language, scripts := range map[string]bool{"en": false, "zh-CN": true} {
		t.Run(language, func(t *testing.T) {
			b, s := phone(t), startSite(t, apptest.Embedded(t))
			// axe-core is a script too.
			_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: !scripts && *axePath == ""})
			must(t, err)
			look := func(page, path string) {
				b.shows(path, "")
				b.inspect("codes-" + page + "-" + language)
			}
			enter := func(code, action string) {
				b.fill("code", code)
				b.submit(action)
			}
			s.confirmed(t, "ann")
			b.open(s.URL + "/signin?lang=" + language)
			b.signIn("ann", password)
			b.fill("totp-password", password)
			b.submit("/account/totp")
			look("setup", "/account/totp/setup")
			b.expect(`document.querySelector(".qr").naturalWidth`, "600")
			app := testenv.AuthenticatorApp{Secret: b.eval("secret.innerText")}
			enter("12345", "/account/totp/setup")
			b.expect("code.ariaInvalid + secret.innerText", "true"+app.Secret)
			enter(app.NextCode(), "/account/totp/setup")
			look("recovery", "/account/totp/setup")
			recovery := recoveryCode.FindAllString(b.eval("document.body.innerText"), -1)
			b.follow(".card .button")
			b.eval(`document.querySelectorAll("details").forEach(d => d.open = true)`)
			look("account", "/account")

			for _, code := range []string{app.NextCode(), strings.ToLower(recovery[9])} {
				b.submit("/signout")
				b.open(s.URL + "/signin?next=/account")
				b.signIn("ann", password)
				look("step", "/signin/code")
				enter("000", "/signin/code")
				look("step-refused", "/signin/code")
				enter(code, "/signin/code")
				b.shows("/account", "ann@example.com")
			}
			b.expect(`document.querySelector(".state").innerText.includes("9")`, "true")
		})
	}
}

// turnOnCodes returns the recovery codes, and the page that was sent to get them.
func (v *visitor) turnOnCodes() ([]string, *page) {
	v.t.Helper()
	setUp := v.get("/account").submit("/account/totp", fields{"password": password}).leadsTo("/account/totp/setup")
	app := testenv.AuthenticatorApp{Secret: textOf(setUp.element("id", "secret"))}
	shown := setUp.submit("/account/totp/setup", fields{"code": app.NextCode()}).is(http.StatusOK).hasHeader("Cache-Control", "no-store")
	return recoveryCode.FindAllString(shown.source, -1), setUp
}

func TestNoPageSkipsTheCode(t *testing.T) {
	t.Parallel()
	s := startSite(t, apptest.Embedded(t))
	owner, signUp := visit(t, s.URL), details("ann")
	signUp["idempotency_key"] = "key"
	owner.post("/signup", signUp).leadsTo("/account")
	owner.get(s.link(t, "ann@example.com", "/verify")).submit("/verify", nil)
	recovery, _ := owner.turnOnCodes()
	stopped := func(answer *page) *page {
		t.Helper()
		step := answer.leadsTo("/signin/code").is(http.StatusOK, "Enter your code")
		step.get("/auth/check").is(http.StatusUnauthorized)
		step.with("Authorization", "Bearer "+answer.cookie("roster_step").Value).get("/api/v1/me").is(http.StatusUnauthorized)
		return step
	}
	beforeReset := stopped(visit(t, s.URL).signIn("ann", password))
	stopped(visit(t, s.URL).post("/signup", signUp))

	owner.post("/forgot", fields{"email": "ann@example.com"})
	reset := visit(t, s.URL).get(s.link(t, "ann@example.com", "/reset")).lacks("Saving removes")
	stopped(reset.submit("/reset", fields{"password": otherPassword}))
	secondClick := reset.submit("/reset", fields{"password": otherPassword})
	beforeReset.submit("/signin/code", fields{"code": recovery[0]}).leadsTo("/signin").is(http.StatusOK, "has expired")

	step := stopped(secondClick)
	step.submit("/signin/code", fields{"code": recovery[0]}).leadsTo("/account")
	step.get("/auth/check").hasHeader("X-Roster-Two-Step", "true")
	step.submit("/signin/code", fields{"code": recovery[0]}).redirectsTo("/account")
	visit(t, s.URL).with("Cookie", "roster_step="+secondClick.cookie("roster_step").Value).
		post("/signin/code", fields{"code": recovery[1]}).redirectsTo("/signin")
}

func TestCodePagesUsedBadly(t *testing.T) {
	t.Parallel()
	s := startSite(t, apptest.Embedded(t))
	ann := s.confirmed(t, "ann")
	ann.get("/account/totp/setup").leadsTo("/account").is(http.StatusOK, "set-up has expired")
	old, setUp := ann.turnOnCodes()
	setUp.submit("/account/totp/setup", fields{"code": "123456"}).leadsTo("/account").is(http.StatusOK, "shown only once")

	// This session began without a code, so the forms ask for one. A reload replaces nothing.
	account := ann.get("/account")
	account.submit("/account/recovery-codes", fields{"password": password}).marks("recovery-codes-code", "Enter the code")
	fresh := recoveryCode.FindAllString(account.submit("/account/recovery-codes", fields{"password": password, "code": old[0]}).source, -1)
	account.submit("/account/recovery-codes", fields{"password": password, "code": fresh[0]}).leadsTo("/account").is(http.StatusOK, "shown only once")

	// A form outlives its session, the second step, a typo and the language switch.
	account.submit("/signout", nil)
	step := account.submit("/account/profile", fields{"bio": "Kept."}).submit("/signin", fields{"password": password})
	step = step.submit("/signin/code", fields{"code": old[1]}).marks("code", "wrong").lacks(old[1]).switchTo("zh-CN", nil).switchTo("en", nil)
	resumed := step.submit("/signin/code", fields{"code": fresh[0]}).holds("/account/profile", fields{"bio": "Kept."})

	for range 2 {
		resumed.submit("/account/totp-off", fields{"password": password, "code": fresh[1]}).leadsTo("/account").is(http.StatusOK, "app is off")
	}
}

func TestAResetSaysThatItRemovesASquattersFactors(t *testing.T) {
	t.Parallel()
	s := startSite(t, apptest.Embedded(t))
	s.passkeyOwner(t, "ann")
	owner := visit(t, s.URL)
	owner.post("/forgot", fields{"email": "ann@example.com"})
	owner.get(s.link(t, "ann@example.com", "/reset")).is(http.StatusOK, "Saving removes its passkeys")
}

func TestAnOutageDuringTheSetUpIsShown(t *testing.T) {
	t.Parallel()
	config, mysql := apptest.BehindProxy(t, apptest.Real(t))
	config.Durability, config.Limits.SignIns = "backup", limits.Rate{Count: 1, Period: time.Hour}
	ann := visit(t, startSite(t, config).URL).signUp("ann")
	setUp := ann.get("/account").submit("/account/totp", fields{"password": password}).leadsTo("/account/totp/setup")
	app := testenv.AuthenticatorApp{Secret: textOf(setUp.element("id", "secret"))}
	mysql.Cut()
	setUp.submit("/account/totp/setup", fields{"code": app.NextCode()}).is(http.StatusServiceUnavailable, "may have been saved")

	// The code page counts against the client's sign-ins.
	elsewhere := visit(t, ann.origin).with("X-Forwarded-For", "203.0.113.7")
	elsewhere.signIn("ann", password).leadsTo("/signin/code").submit("/signin/code", fields{"code": "1"}).is(http.StatusTooManyRequests)
}
