package handlers_test

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"roster/internal/admission"
	"roster/internal/apptest"
	"roster/internal/testenv"
)

var (
	axePath     = flag.String("axe", "", "the path of axe.min.js, with which the tests at a phone's width check each page")
	screenshots = flag.String("screenshots", "", "a folder in which those tests leave a picture of each page")
)

// inspect checks the open page at the width of the smallest phones.
func (b tab) inspect(name string) {
	b.t.Helper()
	if wide := b.eval("document.documentElement.scrollWidth"); wide != "320" {
		b.t.Errorf("%s is %s px wide", name, wide)
	}
	if small := b.eval(`[...document.querySelectorAll("button, .button, .language")].filter(b => b.checkVisibility() && b.offsetHeight < 44).map(b => b.innerText)`); small != "" {
		b.t.Errorf("%s has buttons under 44 px: %s", name, small)
	}
	if *axePath != "" {
		b.runAxe(name)
	}
	if *screenshots != "" {
		for _, width := range []int64{1100, 320} {
			result(b, chromedp.EmulateViewport(width, 640))
			must(b.t, os.WriteFile(filepath.Join(*screenshots, fmt.Sprint(name, "-", width, ".png")), result(b, chromedp.FullScreenshot(100)), 0o600))
		}
	}
}

func (b tab) runAxe(name string) {
	source, err := os.ReadFile(*axePath)
	must(b.t, err)
	result(b, chromedp.Evaluate[bool](string(source)+";true"))
	for _, scheme := range []string{"dark", "light"} {
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
		must(b.t, err)
		b.await("!document.getAnimations().length")
		b.eval(`window.found = undefined, axe.run({preload: false}).then(r => found = r.violations.map(v => v.impact + " " + v.id + " " + v.nodes[0].target))`)
		b.await("window.found !== undefined")
		if found := b.eval("found"); found != "" {
			b.t.Errorf("%s, %s: %s", name, scheme, found)
		}
	}
}

func phone(t *testing.T) tab {
	b := tab{t, testenv.Browser(t)}
	result(b, chromedp.EmulateViewport(320, 640))
	_, err := chromedp.Call(b.ctx, emulation.SetScrollbarsHidden, emulation.SetScrollbarsHiddenParams{Hidden: true})
	must(t, err)
	return b
}

func TestEveryPageFitsAPhoneWhenBranded(t *testing.T) {
	b := phone(t)
	for _, language := range []string{"en", "zh-CN"} {
		config := branded(t, apptest.Embedded(t))
		config.Admission = admission.Config{
			SignUps: admission.ByInvitation, AllowEmailDomains: []string{"example.com"}, RequireVerifiedEmail: true, ExpireUnverified: "168h",
		}
		s := startSite(t, config)
		open := func(page, path string) {
			b.open(s.URL + path)
			b.inspect("own-" + page + "-" + language)
		}
		open("signin", "/signin?lang="+language)
		open("uninvited", "/signup")
		open("dead-invitation", "/signup?invite=x")
		open("invited", s.invitation(t, "ann@example.com"))
		b.fill("username", "ann")
		b.fill("password", password)
		b.submit("/signup")
		open("account", "/account")
		open("confirm", "/account/confirm")
		b.submit("/signout")

		mail := s.mail.Wait(t, "ann@example.com")
		reader := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, mail.HTML) }))
		t.Cleanup(reader.Close)
		b.open(reader.URL)
		b.expect("document.images[0].naturalWidth", "56")
		b.inspect("own-mail-" + language)
	}
}

func TestEveryPageFitsAPhone(t *testing.T) {
	b := phone(t)
	for _, language := range []string{"en", "zh-CN"} {
		s := startSite(t, apptest.Embedded(t))
		const name, newEmail = "wolfeschlegelsteinhausenbergerdo", "a.very.long.address.with.no.place.to.break@mail.example.com"
		look := func(page string) { b.inspect(page + "-" + language) }
		open := func(page, path string) {
			b.open(s.URL + path)
			look(page)
		}
		elsewhere := s.confirmed(t, name)
		elsewhere.post("/account/profile", fields{"display_name": "Wolfe", "bio": strings.Repeat("m", 90), "website": "https://example.com/" + strings.Repeat("w", 60)})

		open("signup", "/signup?lang="+language)
		b.fill("username", "ann")
		b.fill("email", name+"@example.com")
		b.fill("password", password)
		b.submit("/signup")
		look("signup-refused")
		open("forgot", "/forgot")
		open("missing", "/nowhere")
		open("dead-link", "/reset?token=x")
		open("profile", "/u/"+name)
		open("signin", "/signin")
		b.signIn(name, password)
		look("account")
		open("signout", "/signout")

		elsewhere.askForEmail(newEmail, password)
		open("pending", "/account")
		b.fill("profile-bio", " And more.")
		b.signInBehind(s.URL, "")
		b.submit("/account/profile")
		look("draft")
		b.signIn(name, password)
		b.submit("/account/password")
		look("account-refused")

		open("verify", s.link(t, newEmail, "/verify"))
		b.submit("/verify")
		look("verified")
		open("undo", s.link(t, name+"@example.com", "/reset"))
		elsewhere.post("/forgot", fields{"email": newEmail})
		open("reset", s.link(t, newEmail, "/reset"))
		// This page would leave at once, so only its body is shown.
		b.eval(`fetch("/signin?next=/" + "a".repeat(3000)).then(r => r.text()).then(page => document.body.innerHTML = page.split("<body>")[1])`)
		b.await(`document.querySelector("a[href^='/aaa']") != null`)
		look("onward")
		b.signInBehind(s.URL, "")
	}
}
