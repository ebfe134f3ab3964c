package e2e

import (
	"strings"
	"testing"
	"time"

	"roster/internal/app"
	"roster/internal/stored"
	"roster/internal/testenv/passkey"
)

type codesState struct {
	Enabled bool
	Left    int `json:"recovery_codes_left"`
}

func (c client) codes() codesState {
	c.t.Helper()
	return decode[codesState](c.get("/me/totp").is(200))
}

func codesLife(t *testing.T, c client) {
	u := c.register()
	verify, me, elsewhere := c.link(u.email, "/verify"), c.session(u), c.session(u)
	me.call("POST", "/me/totp", fields{"password": newPassword()}).fails(422, "invalid", "password:wrong")
	me.call("DELETE", "/me/totp", fields{"password": u.password}).fails(404, "not_found")
	app := me.beginCodes(u)
	first := app.NextCode()
	c.session(u).isTwoStep("false")
	elsewhere.confirmCodes(first).fails(422, "invalid_token")
	me.confirmCodes("12345").isWrongCode()
	old := recoveryCodes(me.confirmCodes(first))
	elsewhere.isSignedOut()
	me.isTwoStep("false")
	c.confirmEmail(verify).is(204)

	c.signIn(u.name, u.password).needsCode()
	c.signInWithCode(user{name: u.name, password: newPassword()}, old[0]).fails(401, "invalid_credentials")
	code := app.NextCode()
	me = c.within(c.signInWithCode(u, code[:3]+" "+code[3:]))
	me.isTwoStep("true")
	c.signInWithCode(u, strings.ToLower(old[0])).is(201)
	c.signInWithCode(u, strings.ReplaceAll(old[1], "-", "")).is(201)
	c.signInWithCode(u, old[0]).isWrongCode()
	equal(t, "state", me.codes(), codesState{true, 8})

	document := c.Redis.Get(t.Context(), recordKey("account", u.name)).Val()
	for _, secret := range append(old, app.Secret) {
		equal(t, "the record shows a secret", strings.Contains(document, secret[:8]), false)
	}

	fresh := recoveryCodes(me.call("POST", "/me/totp/recovery-codes", fields{"password": u.password}))
	c.signInWithCode(u, old[2]).isWrongCode()
	me.call("DELETE", "/me/totp", fields{"password": u.password}).needsCode()
	me.call("DELETE", "/me/totp", fields{"password": u.password, "code": fresh[0]}).is(204)
	equal(t, "state", me.codes(), codesState{})
	c.signInWithCode(u, fresh[1]).is(201)
	c.toldOf(u, "created totp_enabled email_verified recovery_code_used recovery_code_used recovery_codes_replaced recovery_code_used totp_disabled",
		"codes was used", "codes were replaced", "turned off")
}

func codesWorkOnce(t *testing.T, c client) {
	instances := c.pair(unchanged)
	c = instances[0]
	u := c.confirmed()
	me := c.session(u)
	app := me.beginCodes(u)
	first := app.NextCode()
	replies := race(4, func(i int) reply { return instances[i%2].as(me.token()).confirmCodes(first) })
	recovery := recoveryCodes(replies[soleWinner(t, replies, 200, func(r reply) { equal(t, "refused", r.status == 401 || r.status == 422, true) })])
	me.confirmCodes(first).fails(422, "invalid_token")
	c.signInWithCode(u, first).isWrongCode()
	for _, code := range []string{app.NextCode(), recovery[0]} {
		soleWinner(t, race(4, func(i int) reply { return instances[i%2].signInWithCode(u, code) }), 201, reply.isWrongCode)
	}
	c.toldOf(u, "created email_verified totp_enabled recovery_code_used", "app was set up")
}

// setUpConfirmedTwice must not replace the recovery codes that the first answer has shown.
func setUpConfirmedTwice(_ *testing.T, c client) {
	instances := c.pair(briefLocks)
	h, slow := instances[0].registerHolder()
	code := slow.beginCodes(h.user).NextCode()
	wake := slow.freeze(func() reply { return slow.confirmCodes(code) }, recordKey("lock", h.name))
	instances[1].as(slow.token()).confirmCodes(code).is(200)
	wake().fails(422, "invalid_token")
}

// codeSpentDuringATakeover stops a request just before it spends a code, until another has taken its lock.
func codeSpentDuringATakeover(_ *testing.T, c client) {
	instances := c.pair(func(config *app.Config) { config.LockTimeout = 2 * time.Second })
	slow, u := instances[0], instances[0].register()
	_, recovery := slow.session(u).turnOnCodes(u)
	wake := slow.freeze(func() reply { return slow.signInWithCode(u, recovery[0]) }, commitWord, "recovery_code_used")
	instances[1].signInWithCode(u, recovery[0]).is(201)
	wake().fails(503, "busy")
}

// endedSessionsStayEnded puts old sessions back, as a rollback of Redis does.
func endedSessionsStayEnded(t *testing.T, c client) {
	u := c.register()
	me, thief := c.session(u), c.session(u)
	lost := me.addPasskey(u)
	lostPhone, key := c.within(c.signInWith(lost)), recordKey("sessions", u.name)
	before := c.Redis.HGetAll(t.Context(), key).Val()
	me.call("DELETE", lost.passkeyPath(), fields{"password": u.password}).is(204)
	equal(t, "sessions after the removal", len(me.sessions()), 2)
	me.turnOnCodes(u)
	equal(t, "sessions after codes are on", len(me.sessions()), 1)

	must(t, c.Redis.HSet(t.Context(), key, before).Err())
	thief.isSignedOut()
	lostPhone.isSignedOut()
	me.me()
}

func wrongCodes(t *testing.T, c client) {
	u := c.confirmed()
	_, recovery := c.session(u).turnOnCodes(u)
	// A stranger's wrong passwords do not count against the codes, whatever the login.
	c.guess("codes:"+u.id, 10)
	for i := range 10 {
		if i == 5 {
			u.password = newPassword()
			c.confirmReset(c.resetLink(u.email), u.password).is(204)
		}
		c.from(newAddress()).signInWithCode(u, "AAAAAAAA-AAAAAAAA").isWrongCode()
	}
	// The count is the account's. Stretching its delay keeps a slow machine from sitting that out.
	count := "rate:roster:guesses:{" + stored.Digest("codes:" + u.id)[:24] + "}"
	equal(t, "wrong codes", c.Redis.HGet(t.Context(), count, "wrong").Val(), "10")
	must(t, c.Redis.HSet(t.Context(), count, "until", time.Now().Add(time.Hour).UnixMilli()).Err())
	c.from(newAddress()).signInWithCode(u, recovery[0]).isLimited()
}

func noWayRoundTheCode(_ *testing.T, c client) {
	u, keyed := newUser(), c.with("Idempotency-Key", "key")
	keyed.signUp(u).is(201)
	c.confirmEmail(c.link(u.email, "/verify")).is(204)
	me := c.session(u)
	h := me.addPasskey(u)
	_, recovery := me.turnOnCodes(u)

	keyed.signUp(u).is(201)
	c.signIn(u.name, u.password).needsCode()
	u.email = newUser().email
	me.changeEmail(u.password, u.email).is(202)
	c.confirmEmail(c.link(u.email, "/verify")).is(204)
	c.signIn(u.email, u.password).needsCode()
	u.password = newPassword()
	c.confirmReset(c.resetLink(u.email), u.password).is(204)
	c.signIn(u.email, u.password).needsCode()

	c.signInWithCode(u, recovery[0]).is(201)
	c.within(c.signInWith(h)).isTwoStep("true")
}

// codesTurnedOnMeanwhile stops requests that have been checked while the account had no codes.
func codesTurnedOnMeanwhile(t *testing.T, c client) {
	c = c.another(unchanged)
	u := c.register()
	me := c.session(u)
	answer := c.answer(passkey.NewDevice(""), create, me.askToAdd(fields{"password": u.password}))
	wake := c.freeze(func() reply { return c.signIn(u.name, u.password) }, recordKey("sessions", u.name))
	me.turnOnCodes(u)
	wake().needsCode()
	me.call("POST", "/me/passkeys", answer).needsCode()
	equal(t, "sessions", len(me.sessions()), 1)
}

func factorsNeedTheSecondStep(_ *testing.T, c client) {
	u := c.register()
	weak := c.session(u)
	h := weak.addPasskey(u)
	_, recovery := weak.turnOnCodes(u)
	strong := c.within(c.signInWith(h))
	for i, call := range []struct {
		method, path string
		status       int
	}{{"POST", "/me/passkeys/options", 200}, {"POST", "/me/totp", 201}} {
		weak.call(call.method, call.path, fields{"password": u.password}).needsCode()
		weak.call(call.method, call.path, fields{"password": u.password, "code": "1"}).isWrongCode()
		weak.call(call.method, call.path, fields{"password": u.password, "code": recovery[i]}).is(call.status)
		strong.call(call.method, call.path, fields{"password": u.password}).is(call.status)
	}
	weak.call("POST", "/me/totp/recovery-codes", fields{"password": u.password}).needsCode()
	weak.call("DELETE", h.passkeyPath(), fields{"password": u.password}).needsCode()
	weak.call("POST", "/me/passkeys", c.answer(passkey.NewDevice(""), create, weak.askToAdd(fields{"password": u.password, "code": recovery[2]}))).is(201)

	// What was confirmed with an old password ends with it.
	answer := c.answer(passkey.NewDevice(""), create, strong.askToAdd(fields{"password": u.password}))
	pending := strong.beginCodes(u)
	strong.changePassword(u.password, newPassword()).is(204)
	strong.call("POST", "/me/passkeys", answer).fails(422, "invalid", "challenge_id:expired")
	strong.confirmCodes(pending.NextCode()).fails(422, "invalid_token")
}

func squattersFactors(t *testing.T, c client) {
	squatter, me := c.registerHolder()
	me.turnOnCodes(squatter.user)
	owner := squatter.user
	owner.password = newPassword()
	c.confirmReset(c.resetLink(owner.email), owner.password).is(204)
	c.signInWith(squatter).fails(401, "invalid_credentials", "credential:unknown")
	equal(t, "codes", c.session(owner).codes(), codesState{})
	c.toldOf(owner, "created totp_enabled password_changed", "codes were removed")
	equal(t, "the event tells", strings.Contains(c.history(owner.id)[2].Data, `"removed_factors":true`), true)

	imported := newUser()
	c.importUsers(stored.Details{NeverConfirmed: true}, imported)
	me = c.session(imported)
	equal(t, "the imported address is confirmed", me.me().EmailVerified, false)
	h := me.addPasskey(imported)
	me.turnOnCodes(imported)
	imported.password = newPassword()
	c.confirmReset(c.resetLink(imported.email), imported.password).is(204)
	c.signIn(imported.name, imported.password).needsCode()
	c.signInWith(h).is(201)
}

func undoRemovesNewerFactors(t *testing.T, c client) {
	// steal changes the email, and undoes that. Before the change is confirmed, the
	// thief acts, and gets a second link, which must not count as a new request.
	steal := func(u *user, thief client, meanwhile func(next string)) {
		next := newUser().email
		thief.changeEmail(u.password, next).is(202)
		c.link(next, "/verify")
		meanwhile(next)
		c.confirmEmail(c.link(next, "/verify")).is(204)
		u.password = newPassword()
		c.confirmReset(c.link(u.email, "/reset"), u.password).is(204)
	}
	u := c.confirmed()
	thief := c.session(u)
	own := thief.addPasskey(u)
	var added holder
	steal(&u, thief, func(next string) {
		added = thief.addPasskey(u)
		thief.turnOnCodes(u)
		thief.changeEmail(u.password, next).is(202)
	})
	c.signInWith(added).fails(401, "invalid_credentials", "credential:unknown")
	c.signInWith(own).is(201)

	app, _ := c.session(u).turnOnCodes(u)
	thief = c.within(c.signInWith(own))
	var replaced []string
	steal(&u, thief, func(string) {
		replaced = recoveryCodes(thief.call("POST", "/me/totp/recovery-codes", fields{"password": u.password}))
		thief.call("POST", "/email-verifications", nil).is(202)
	})
	c.signIn(u.name, u.password).needsCode()
	c.signInWithCode(u, replaced[0]).isWrongCode()
	equal(t, "codes", c.within(c.signInWithCode(u, app.NextCode())).codes(), codesState{Enabled: true})
}
