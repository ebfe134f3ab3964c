package e2e

import (
	"strings"
	"testing"
	"time"

	"roster/internal/stored"
)

// awaitNotice returns the text of the next mail with the subject. It skips other mail.
func (c client) awaitNotice(email, subject string) string {
	c.t.Helper()
	for {
		if mail := c.mailbox.Wait(c.t, email); mail.Subject == subject {
			return mail.Text
		}
	}
}

func wholeLife(t *testing.T, c client) {
	u := c.register()
	me := c.session(u)
	c.link(u.email, "/verify") // the first mail is lost
	me.call("POST", "/email-verifications", nil).is(202)
	verify := c.link(u.email, "/verify")
	equal(t, "verified", me.me().EmailVerified, false)
	c.confirmEmail(" " + verify + "\n").is(204)
	equal(t, "verified", me.me().EmailVerified, true)
	c.confirmEmail(verify).fails(422, "invalid_token")

	reset, forgotten := c.resetLink(u.email), u.password
	u.password = newPassword()
	c.confirmReset(reset, "short").fails(422, "invalid", "password:too_short")
	c.confirmReset(reset, u.password).is(204)
	c.confirmReset(reset, newPassword()).fails(422, "invalid_token")
	c.awaitNotice(u.email, "Your password was changed")
	me.isSignedOut()
	c.signIn(u.name, forgotten).fails(401, "invalid_credentials")

	me, u.email = c.session(u), newUser().email
	me.changeEmail(u.password, u.email).is(202)
	c.confirmEmail(c.link(u.email, "/verify")).is(204)
	c.signIn(u.email, u.password).is(201)

	me.deleteMe(forgotten).fails(422, "invalid", "password:wrong")
	me.deleteMe(u.password).is(204)
	me.isSignedOut()
	c.signIn(u.name, u.password).fails(401, "invalid_credentials")
	c.signUp(u).is(201)
}

func emailChange(t *testing.T, c client) {
	u, mistyped, next := c.register(), newUser().email, newUser().email
	me := c.session(u)
	c.confirmEmail(c.link(u.email, "/verify")).is(204)
	me.changeEmail(newPassword(), "ann").fails(422, "invalid", "password:wrong", "email:invalid_format")
	me.changeEmail(u.password, strings.ToUpper(u.email)).fails(422, "invalid", "email:unchanged")
	me.changeEmail(u.password, c.register().email).fails(409, "email_taken", "email:taken")

	me.changeEmail(u.password, mistyped).is(202)
	mistypedLink := c.link(mistyped, "/verify")
	me.changeEmail(u.password, next).is(202)
	c.confirmEmail(mistypedLink).fails(422, "invalid_token")
	equal(t, "email before the confirmation", me.me().Email, u.email)
	c.signIn(next, u.password).fails(401, "invalid_credentials")

	resetAtOldAddress := c.resetLink(u.email)
	c.confirmEmail(c.link(next, "/verify")).is(204)
	changed := me.me()
	equal(t, "account", changed, account{u.id, u.name, next, true, changed.CreatedAt})
	equal(t, "the notice names the new address", strings.Contains(c.awaitNotice(u.email, "Your email address was changed"), next), true)
	c.confirmReset(resetAtOldAddress, newPassword()).fails(422, "invalid_token")
	c.signIn(u.email, u.password).fails(401, "invalid_credentials")

	heir := newUser()
	heir.email = u.email
	c.signUp(heir).is(201)
}

func pendingEmail(t *testing.T, c client) {
	type emails struct{ Email, Pending string }
	u, next := c.register(), newUser().email
	me := c.session(u)
	me.changeEmail(u.password, next).is(202)
	equal(t, "emails", decode[emails](me.get("/me/email").is(200)), emails{u.email, next})
	link := c.link(next, "/verify")

	lateResend := c.freeze(func() reply { return me.call("POST", "/email-verifications", nil) }, stored.OutboxQueuedPrefix, next)
	me.call("DELETE", "/me/email/pending", nil).is(204)
	lateResend().is(202)
	equal(t, "emails", decode[emails](me.get("/me/email").is(200)), emails{Email: u.email})
	c.confirmEmail(link).fails(422, "invalid_token")
}

func undoneEmailChange(t *testing.T, c client) {
	u, next := c.register(), newUser().email
	c.confirmEmail(c.link(u.email, "/verify")).is(204)
	thief := c.session(u)
	thief.changeEmail(u.password, next).is(202)
	c.confirmEmail(c.link(next, "/verify")).is(204)
	undo := c.link(u.email, "/reset")
	thief.changePassword(u.password, newPassword()).is(204)
	life, err := c.Redis.TTL(t.Context(), stored.UndoPrefix+stored.Digest(undo)).Result()
	must(t, err)
	equal(t, "hours that the link works", life.Round(time.Hour).Hours(), 7*24)

	u.password = newPassword()
	c.confirmEmail(undo).fails(422, "invalid_token")
	c.confirmReset(undo, u.password).is(204)
	c.confirmReset(undo, u.password).fails(422, "invalid_token")
	thief.isSignedOut()
	equal(t, "email", c.session(u).me().Email, u.email)
}

func emailTakenBeforeConfirmation(t *testing.T, c client) {
	u, rival := c.register(), newUser()
	me := c.session(u)
	me.changeEmail(u.password, rival.email).is(202)
	link := c.link(rival.email, "/verify")
	c.signUp(rival).is(201)

	c.confirmEmail(link).fails(409, "email_taken", "email:taken")
	equal(t, "email", me.me().Email, u.email)
	c.signIn(rival.email, rival.password).is(201)
}

func linksKeepToTheirPurpose(_ *testing.T, c client) {
	u := c.register()
	verify := c.link(u.email, "/verify")
	reset, session := c.resetLink(u.email), c.session(u).token()
	for _, token := range []string{verify, session, reset + "X", ""} {
		c.confirmReset(token, newPassword()).fails(422, "invalid_token")
	}
	for _, token := range []string{reset, session, verify + "X", ""} {
		c.confirmEmail(token).fails(422, "invalid_token")
	}
	c.as(verify).isSignedOut()
	c.as(reset).isSignedOut()
	c.confirmEmail(verify).is(204)
	c.confirmReset(reset, newPassword()).is(204)
}

// squatter has signed up with somebody else's address, and keeps a way out ready.
func squatter(t *testing.T, c client) {
	u, escape := c.register(), newUser().email
	squatting := c.session(u)
	squatting.changeEmail(u.password, escape).is(202)
	wayOut := c.link(escape, "/verify")

	owner := u
	owner.password = newPassword()
	c.confirmReset(c.resetLink(u.email), owner.password).is(204)

	squatting.isSignedOut()
	c.signIn(u.name, u.password).fails(401, "invalid_credentials")
	c.confirmEmail(wayOut).fails(422, "invalid_token")
	taken := c.session(owner).me()
	equal(t, "account", taken, account{u.id, u.name, u.email, true, taken.CreatedAt})
}

func mailLanguage(t *testing.T, c client) {
	for language, chinese := range map[string]bool{"zh-CN": true, "en": false} {
		mail := c.mailbox.Wait(t, c.with("Accept-Language", language).register().email)
		equal(t, language+" gets Chinese", isChinese(mail.Subject) && isChinese(mail.Text), chinese)
	}
}
