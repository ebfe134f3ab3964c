package handlers_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"roster/internal/apptest"
	"roster/internal/testenv"
)

type tab struct {
	t   *testing.T
	ctx context.Context
}

func result[T any](b tab, action chromedp.Action[T]) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, action)
	must(b.t, err)
	return value
}

func (b tab) open(address string) {
	b.t.Helper()
	result(b, chromedp.Navigate(address))
}

func (b tab) fill(id, text string) {
	b.t.Helper()
	result(b, chromedp.SendKeys(chromedp.CSS("#"+id), text))
}

// follow clicks, and waits for the page that it leads to.
func (b tab) follow(selector string) {
	b.t.Helper()
	_, err := chromedp.RunResponse(b.ctx, chromedp.Click(chromedp.CSS(selector)))
	must(b.t, err)
}

// await waits for a page on which the condition holds.
func (b tab) await(condition string) {
	b.t.Helper()
	testenv.Eventually(b.t, condition, func() bool {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`document.readyState == "complete" && `+condition))
		return err == nil && holds
	})
}

func (b tab) submit(action string) {
	b.t.Helper()
	b.follow(`form[action="` + action + `"] [type=submit]`)
}

// eval runs outside the page's own scripts, so it works with those off.
func (b tab) eval(expression string) string {
	b.t.Helper()
	return result(b, chromedp.Evaluate[string]("String("+expression+")"))
}

func (b tab) shows(path, text string) {
	b.t.Helper()
	if at, shown := b.eval("location.pathname"), b.eval("document.body.innerText"); at != path || !strings.Contains(shown, text) {
		b.t.Fatalf("want %q at %s, but %s shows:\n%s", text, path, at, shown)
	}
}

func (b tab) expect(expression, want string) {
	b.t.Helper()
	if got := b.eval(expression); got != want {
		b.t.Errorf("%s is %q, want %q", expression, got, want)
	}
}

// inChromium runs a test with JavaScript on, and then off, each in a new browser.
func inChromium(t *testing.T, test func(t *testing.T, b tab, scripts bool)) {
	if *release1 {
		testenv.Release1(t) // the build must not use up the browser's time
	}
	for _, scripts := range []bool{true, false} {
		t.Run(fmt.Sprint("JavaScript ", scripts), func(t *testing.T) {
			b := tab{t, testenv.Browser(t)}
			_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: !scripts})
			must(t, err)
			test(t, b, scripts)
		})
	}
}

func (b tab) signIn(login, password string) {
	b.t.Helper()
	b.eval(`login.value = ""`)
	b.fill("login", login)
	b.fill("password", password)
	b.submit("/signin")
}

func TestAnAccountsWholeLifeInChromium(t *testing.T) {
	inChromium(t, func(t *testing.T, b tab, scripts bool) {
		s := startSite(t, apptest.Real(t))
		b.open(s.URL)
		b.expect(`document.querySelector(".reveal").checkVisibility()`, fmt.Sprint(scripts))
		b.fill("username", "Ann")
		b.fill("email", "ann@example.com")
		b.fill("password", "short")
		b.submit("/signup")
		b.shows("/signup", "Use at least 15 characters")
		testenv.Eventually(t, "the summary takes the focus", func() bool { return b.eval("document.activeElement.role") == "alert" })
		b.fill("password", password)
		b.submit("/signup")
		b.shows("/account", "Not confirmed")

		b.open(s.URL + s.link(t, "ann@example.com", "/verify"))
		b.submit("/verify")
		b.shows("/account", "ann@example.com is confirmed")

		b.submit("/signout")
		b.shows("/signin", "You’re signed out")
		b.follow(`a[href="/forgot"]`)
		b.fill("email", "ann@example.com")
		b.submit("/forgot")
		b.shows("/forgot", "Check your inbox")
		b.open(s.URL + s.link(t, "ann@example.com", "/reset"))
		b.fill("password", otherPassword)
		b.submit("/reset")
		b.shows("/account", "Your password is changed")

		b.fill("email-email", "ann@example.org")
		b.fill("email-password", otherPassword)
		b.submit("/account/email")
		b.shows("/account", "ann@example.com")
		b.open(s.URL + s.link(t, "ann@example.org", "/verify"))
		b.submit("/verify")
		b.shows("/account", "ann@example.org")

		b.fill("delete-password", otherPassword)
		b.submit("/account/delete")
		b.shows("/signup", "Your account is deleted")
		b.follow(`a[href="/signin"]`)
		b.fill("login", "ann")
		b.fill("password", otherPassword)
		b.submit("/signin")
		b.shows("/signin", "don’t match an account")
	})
}

func TestSignUpPageInChromium(t *testing.T) {
	b, instance := tab{t, testenv.Browser(t)}, apptest.Start(t, apptest.Embedded(t))
	visit(t, instance.URL).signUp("ann")
	noteSays := func(text string) {
		t.Helper()
		testenv.Eventually(t, "the note says "+text, func() bool {
			return strings.Contains(b.eval(`document.getElementById("username-note").innerText`), text)
		})
	}
	// The base URL names localhost. At 127.0.0.1, all but passkeys works too.
	b.open(strings.Replace(instance.URL, "localhost", "127.0.0.1", 1) + "/signup")
	b.expect(`document.querySelector("[data-passkey]").checkVisibility()`, "false")

	b.fill("username", "Ann")
	noteSays("is taken")
	b.expect("username.ariaInvalid", "true")
	b.fill("username", "ie")
	noteSays("is available")
	b.expect("username.ariaInvalid", "false")
	b.fill("username", "/?#")
	noteSays("Use only letters")

	b.follow(".language")
	b.expect("username.value", "Annie/?#")
	b.eval(`username.value = ""`)
	b.fill("username", "ann")
	noteSays("已被使用")
	b.fill("username", "ie")
	b.fill("email", "annie@example.com")
	b.fill("password", password)
	for _, want := range []string{"text 隐藏密码", "password 显示密码"} {
		result(b, chromedp.Click(chromedp.CSS(".reveal")))
		b.expect(`password.type + " " + document.querySelector(".reveal").ariaLabel`, want)
	}
	b.submit("/signup")
	b.shows("/account", "账号已创建")

	result(b, chromedp.EmulateViewport(320, 640))
	b.expect("document.documentElement.scrollWidth <= innerWidth", "true")
}
