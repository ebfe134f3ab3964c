package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"roster/internal/apptest"
	"roster/internal/stored"
	"roster/internal/testenv"
)

type feedPage struct {
	Events []stored.Published
	Next   string
}

func (c client) feed(query string) feedPage {
	c.t.Helper()
	return decode[feedPage](c.admin().get("/admin/events?" + query).is(200))
}

func feed(t *testing.T, c client) {
	home, office, start := newAddress(), newAddress(), c.feed("after=now")
	equal(t, "events after now", len(start.Events), 0)
	u, own, given := c.from(home).register(), newUser().email, newUser().email
	c.session(u).changeEmail(u.password, own).is(202)
	c.from(home).confirmEmail(c.link(own, "/verify")).is(204)
	c.from(office).patch(u.id, fields{"email": given, "reason": " Lost the\r\nmailbox "}).is(200)
	told := func(events []stored.Published) (lines string) {
		for _, e := range events {
			if e.Data.AccountID == u.id {
				lines += strings.Join(strings.Fields(fmt.Sprintln(e.Type, e.Data.Actor, e.Data.Address, e.Data.PreviousEmail, e.Data.Reason)), " ") + "\n"
			}
		}
		return lines
	}
	want := fmt.Sprintf("account.created user %s\naccount.email_changed user %[1]s %s\naccount.email_changed helpdesk %s %s Lost the mailbox\n", home, u.email, office, own)
	equal(t, "the account's history", told(c.feed("account="+u.id).Events), want)

	var paged []stored.Published
	for page := start; told(paged) != want; paged = append(paged, page.Events...) {
		if page = c.feed("limit=25&after=" + page.Next); len(page.Events) == 0 {
			t.Fatalf("the feed ended after:\n%s", told(paged))
		}
	}
	first := c.feed("limit=1&account=" + u.id)
	equal(t, "the second page", c.feed("limit=1&account=" + u.id + "&after=" + first.Next).Events[0].Data.Email, own)

	c.from(office).admin().call("DELETE", "/admin/accounts/"+u.id, fields{"reason": "Asked by letter"}).is(204)
	equal(t, "what a deletion leaves", told(c.feed("account="+u.id).Events),
		"account.created user\naccount.email_changed user\naccount.email_changed helpdesk\naccount.deleted helpdesk Asked by letter\n")

	for _, bad := range []string{"after=x", "after=1-2", "limit=-1", "account=%C3%A9"} {
		c.admin().get("/admin/events?"+bad).fails(400, "malformed_request")
	}
	for _, foreign := range []string{"1-1_OTHER", "999-1_OTHER"} {
		c.admin().get("/admin/events?after="+foreign).fails(410, "cursor_expired")
	}
}

func TestACursorExpiresOnlyWhenEventsAreGone(t *testing.T) {
	t.Parallel()
	c := start(t, apptest.Real(t))
	expired := func(cursor string) {
		t.Helper()
		c.admin().get("/admin/events?after="+cursor).fails(410, "cursor_expired")
	}
	only := func(cursor string, u user) string {
		t.Helper()
		page := c.feed("after=" + cursor)
		if len(page.Events) != 1 || page.Events[0].Data.AccountID != u.id {
			t.Fatalf("after %q: got %+v, want the event of %s", cursor, page.Events, u.name)
		}
		return page.Next
	}
	beginning := c.feed("").Next
	afterFirst := only(beginning, c.register())
	afterSecond := only(afterFirst, c.register())
	must(t, c.Backup.PruneEvents(t.Context(), time.Now().Add(time.Hour)))
	expired(beginning)
	expired(afterFirst)
	third := c.register()
	only("", third)
	afterThird := only(afterSecond, third)

	// MySQL goes back to a dump, and loses a change that has left Redis's stream.
	must(t, c.DB.Exec("CREATE TABLE dumped AS SELECT * FROM control").Error)
	afterFourth := only(afterThird, c.register())
	testenv.Eventually(t, "the stream is trimmed", func() bool { return c.Redis.XLen(t.Context(), stored.ChangesKey).Val() == 0 })
	dump := c.DB.Begin()
	for _, statement := range []string{"DELETE FROM control", "INSERT INTO control SELECT * FROM dumped", "DELETE FROM events ORDER BY version_counter DESC LIMIT 1"} {
		must(t, dump.Exec(statement).Error)
	}
	must(t, dump.Commit().Error)
	fifth := c.register()
	only(afterFourth, fifth) // this reader has missed nothing
	expired(afterThird)
	only("", fifth)
	equal(t, "an account's history from before the gap", len(c.feed("account="+third.id).Events), 1)
}

func TestEachSignInAndChangeIsLogged(t *testing.T) {
	t.Parallel()
	c := start(t, apptest.Embedded(t)).from("203.0.113.7")
	u := c.register()
	c.signIn(u.name, "not the password").is(401)
	c.signIn("a password by mistake", u.password).is(401)
	me := c.session(u)
	me.rename("not the password", "renamed").is(422)
	h := me.addPasskey(u)
	c.signInWith(h).is(201)
	me.turnOnCodes(u)
	c.signInWithCode(u, "aaaaaaaaaa").is(401)
	c.patch(u.id, fields{"disabled": "true"}).is(200)
	c.signInWith(h).is(403)
	c.finishSignIn(fields{"challenge_id": "none", "credential": "{}"}).is(401)
	c.as("wrong").get("/admin/events").is(401)
	c.Stop()

	var got []string
	for _, line := range regexp.MustCompile(`msg=security event=(.*)`).FindAllStringSubmatch(c.log.String(), -1) {
		got = append(got, strings.NewReplacer(u.id, "ID", " address=203.0.113.7", " @").Replace(line[1]))
	}
	equal(t, "the log", strings.Join(got, "\n"), `account.created account=ID @ actor=user
signin.failed account=ID @ code=invalid_credentials
signin.failed account="" @ code=invalid_credentials
signin account=ID @ two_step=false
confirmation.failed account=ID @ code=invalid_credentials
account.passkey_added account=ID @ actor=user
signin account=ID @ two_step=true
account.totp_enabled account=ID @ actor=user
signin.failed account=ID @ code=invalid_code
account.disabled account=ID @ actor=helpdesk
signin.failed account=ID @ code=account_disabled
signin.failed account="" @ code=invalid_credentials
admin_token.failed @`)
}
