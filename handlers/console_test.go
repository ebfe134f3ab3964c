package handlers_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"roster/internal/accounts"
	"roster/internal/admission"
	"roster/internal/apptest"
)

func (s site) promote(t *testing.T, name string) {
	t.Helper()
	_, err := s.Operator().Change(t.Context(), name, accounts.Change{Admin: new(true)})
	must(t, err)
}

func (s site) consolePath(t *testing.T, name string) string {
	t.Helper()
	account, err := s.Accounts.Identify(t.Context(), name)
	must(t, err)
	return "/console/accounts/" + account.ID
}

func TestSupportJobsInChromium(t *testing.T) {
	b := phone(t)
	b.plugIn()
	b.withoutAutofill()
	for _, language := range []string{"en", "zh-CN"} {
		s := startSite(t, apptest.Embedded(t))
		look := func(page string) { b.inspect("console-" + page + "-" + language) }
		has := func(texts ...string) {
			t.Helper()
			for _, text := range texts {
				b.shows(b.eval("location.pathname"), text)
			}
		}
		const name, newEmail = "wolfeschlegelsteinhausenbergerdo", "a.very.long.address.with.no.place.to.break@mail.example.com"
		user := s.confirmed(t, name)
		visit(t, s.URL).signUp("张伟")
		must(t, s.SetDisabled(t.Context(), "张伟", true))
		account := s.consolePath(t, name)

		b.open(s.URL + "/signup?lang=" + language)
		b.fill("username", "sam")
		b.fill("email", "sam@example.com")
		b.press(passkeyButton, accountPage)
		b.expect(`document.querySelector("a[href='/console']")`, "null")
		s.promote(t, "sam")
		b.open(s.URL + "/account")
		look("entrance")
		b.follow(`a[href="/console"]`)
		b.expect(`[...document.querySelectorAll(".rows strong")].map(name => name.innerText)`, "sam,张伟,"+name)
		look("newest")
		b.fill("q", strings.ToUpper(name)+"@exa")
		b.submit("/console")
		b.follow(".rows a")

		b.follow(`a[href$="/set-email"]`)
		b.fill("email", "sam@example.com")
		b.fill("reason", "<b>Lost</b> the mailbox")
		b.submit(account + "/set-email")
		b.expect("email.ariaInvalid + ' ' + reason.value", "true <b>Lost</b> the mailbox")
		look("email-refused")
		b.eval(`email.value = "` + newEmail + `"`)
		b.submit(account + "/set-email")
		b.follow(`a[href$="/rename"]`)
		b.fill("username", "Wolfe")
		b.submit(account + "/rename")
		has(name+"@example.com → "+newEmail, name+" → Wolfe", "<b>Lost</b> the mailbox", "console:sam", "127.0.0.1")
		look("account")
		b.eval(`fetch(document.querySelector("a[href$='/export']").href).then(r => r.json()).then(data => window.exported = data.email)`)
		b.await(`window.exported == "` + newEmail + `"`)

		b.follow(`a[href$="/reset-link"]`)
		b.submit(account + "/reset-link")
		look("link")
		link := strings.TrimPrefix(b.eval(`document.querySelector(".link").innerText`), s.URL)
		user.get(link).submit("/reset", fields{"password": otherPassword}).leadsTo("/account").is(http.StatusOK, "Wolfe", "Not confirmed")

		row := s.ExportedLine(t, strings.TrimPrefix(account, "/console/accounts/"))
		b.open(s.URL + account + "/delete")
		look("delete")
		user.get("/account").is(http.StatusOK) // it only asks
		b.submit(account + "/delete")
		user.get("/account").is(http.StatusSeeOther)
		look("deleted")
		b.eval("history.back()")
		b.await(`location.pathname == "` + account + `" && !document.querySelector(".danger, [role=status]")`)
		b.follow(`a[href$="/revive"]`)
		b.eval(fmt.Sprintf("row.value = %q", row[1:]))
		b.submit(account + "/revive")
		b.expect(`row.ariaInvalid + row.value`, "true")
		look("revive")
		b.eval(fmt.Sprintf("row.value = %q", row))
		b.submit(account + "/revive")
		user.signIn("wolfe", otherPassword).leadsTo("/account")

		b.follow(`a[href="/console/invitations"]`)
		b.eval(`uses.value = "many"`)
		b.submit("/console/invitations")
		b.eval(`uses.value = "２"`)
		b.submit("/console/invitations")
		has("/signup?invite=")
		look("invitations")
		b.follow(`a[href^="/console/invitations/"]`)
		look("withdraw")
		b.follow(".danger")
		b.expect(`document.querySelector("a[href^='/console/invitations/']")`, "null")
		b.follow(`a[href="/console/system"]`)
		look("system")
		b.submit("/signout")
	}
}

func TestEveryActionOfTheConsole(t *testing.T) {
	t.Parallel()
	s := startSite(t, apptest.Embedded(t))
	staff, _ := s.passkeyOwner(t, "sam")
	s.promote(t, "sam")
	user, _ := s.passkeyOwner(t, "ann")
	account := s.consolePath(t, "ann")
	staff.get(s.consolePath(t, "sam")).is(http.StatusOK, "This is you").lacks("/delete")
	staff.get(account+"/export").is(http.StatusOK, `"username": "ann"`).hasHeader("Content-Type", "application/json; charset=utf-8")

	for _, step := range []struct{ action, told string }{
		{"verify-email", "Email confirmed"}, {"promote", "Console access given"}, {"demote", "Console access ended"}, {"sign-out", "Signed out everywhere"},
		{"reset-factors", "Passkeys and app removed"}, {"disable", "Disabled"}, {"enable", "Enabled"}, {"delete", "Deleted"},
	} {
		path := account + "/" + step.action
		staff.get(account).element("href", path)
		asked := staff.get(path).is(http.StatusOK)
		asked.submit(path, fields{"reason": "Ticket " + step.action}).leadsTo(account).is(http.StatusOK, "That is done", step.told+"Ticket "+step.action)
		asked.submit(path, nil).leadsTo(account).is(http.StatusOK) // a second click, or another tab
	}
	user.get("/account").is(http.StatusSeeOther)
	staff.get(account + "/nothing").is(http.StatusNotFound)
	staff.get("/console/accounts/nobody").is(http.StatusNotFound)
	staff.get("/console?q=%3Cb%3E").is(http.StatusOK, "No account matches").lacks("<b>").switchTo("zh-CN", nil).holds("/console", fields{"q": "<b>"})
}

func TestTheConsoleWithdrawsAnInvitationAndWorksWithoutTheBackup(t *testing.T) {
	t.Parallel()
	config, link := apptest.BehindProxy(t, apptest.Real(t))
	s := startSite(t, config)
	staff, _ := s.passkeyOwner(t, "sam")
	s.promote(t, "sam")
	visit(t, s.URL).signUp("ann")

	config.Admission.SignUps = admission.ByInvitation
	guest := visit(t, startSite(t, config).URL)
	form := staff.get("/console/invitations")
	form.submit("/console/invitations", fields{"days": "0"}).marks("days", "from 1 to 365")
	made := form.submit("/console/invitations", fields{"email": "bob@example.com"}).is(http.StatusOK, "bob@example.com", "One use left")
	invitation := strings.TrimPrefix(textOf(made.element("class", "link")), s.URL)
	guest.get(invitation).is(http.StatusOK, "You’re invited")
	open, err := s.Store.Invitations(t.Context())
	must(t, err)
	path := "/console/invitations/" + open[0].ID
	staff.get(path).submit(path, nil).leadsTo("/console/invitations").is(http.StatusOK, "There are none")
	guest.get(invitation).is(http.StatusForbidden, "no longer works")
	staff.get("/console/system").is(http.StatusOK, "Working", "Not in use")

	link.Cut()
	account := s.consolePath(t, "ann")
	staff.get("/console?q=an").is(http.StatusOK, "The backup doesn’t answer").lacks("No account matches")
	staff.get("/console?q=ann").is(http.StatusOK, "The backup doesn’t answer").element("href", account)
	staff.post(account+"/disable", nil).leadsTo(account).is(http.StatusOK, "Disabled", "The history can’t be shown")
	staff.get("/console/system").is(http.StatusOK, "No answer", "The oldest has waited")
	link.Heal()
}

func TestVisitorRenamesAndDownloads(t *testing.T) {
	t.Parallel()
	s := startSite(t, apptest.Embedded(t))
	ann := visit(t, s.URL).signUp("ann")
	visit(t, s.URL).signUp("bob")
	form := ann.get("/account")
	refused := form.submit("/account/username", fields{"username": "Bob", "password": password}).marks("username-username", "taken")
	refused.switchTo("zh-CN", nil).holds("/account/username", fields{"username": "Bob"}).switchTo("en", nil)
	for range 2 { // a second click
		form.submit("/account/username", fields{"username": "Zoë", "password": password}).leadsTo("/account").is(http.StatusOK, "Your username is now Zoë", "another name after")
	}
	form.submit("/account/username", fields{"username": "zed", "password": password}).marks("username-username", "too recently").lacks("minutes")
	form.submit("/account/profile", fields{"bio": "From a tab that was open before."}).leadsTo("/account")
	ann.get("/u/ANN").leadsTo("/u/Zo%C3%AB").is(http.StatusOK, "From a tab")

	download := ann.get("/account/export").is(http.StatusOK, `"username": "Zoë"`, "From a tab").hasHeader("Cache-Control", "no-store").lacks("argon2")
	if got := download.header.Get("Content-Disposition"); !strings.HasPrefix(got, "attachment;") {
		t.Errorf("Content-Disposition is %q", got)
	}
	must(t, s.SetDisabled(t.Context(), "zoë", true))
	ann.get("/u/ann").is(http.StatusNotFound)
	ann.get("/account/export").is(http.StatusSeeOther)

	config := apptest.Embedded(t)
	config.RenameEvery = "off"
	visit(t, startSite(t, config).URL).signUp("ann").get("/account").lacks("/account/username")
}
