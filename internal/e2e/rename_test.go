package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"roster/internal/accounts"
	"roster/internal/app"
	"roster/internal/stored"
	"roster/models"
)

func (c client) rename(password, name string) reply {
	return c.call("PUT", "/me/username", fields{"password": password, "username": name})
}

func (r reply) isTaken() {
	r.t.Helper()
	r.fails(409, "username_taken", "username:taken")
}

func renaming(t *testing.T, c client) {
	u, name := c.register(), newUser().name
	me, elsewhere, verification := c.session(u), c.session(u), c.link(u.email, "/verify")
	me.call("PUT", "/me/profile", fields{"bio": "Same person."}).is(200)
	c.get("/profiles/" + u.name).is(200) // warms the cache

	me.rename("not the password", name).fails(422, "invalid", "password:wrong")
	me.rename(u.password, "admin").fails(422, "invalid", "username:reserved")
	for range 2 { // a second click
		renamed := decode[account](me.rename(u.password, " "+name+" ").is(200))
		equal(t, "the account", renamed.ID+renamed.Username, u.id+name)
	}
	equal(t, "the session that asked", me.me().Username, name)
	elsewhere.callRoot("GET", "/auth/check", nil).is(200).has("X-Roster-Username", name)
	c.signIn(u.name, u.password).fails(401, "invalid_credentials")
	c.signIn(name, u.password).is(201)
	c.signIn(u.email, u.password).is(201)
	c.get("/profiles/"+u.name).fails(404, "not_found")
	equal(t, "the profile", decode[struct{ Bio string }](c.get("/profiles/"+name).is(200)).Bio, "Same person.")
	c.confirmEmail(verification).is(204)
	ended, err := c.Accounts.EndedLink(t.Context(), verification)
	must(t, err)
	equal(t, "what a second click on the link is told", ended.End, stored.LinkUsed)

	stranger := newUser()
	stranger.name = strings.ToUpper(u.name)
	c.signUp(stranger).isTaken()
	equal(t, "the former name", c.checkName(u.name).Reason, "taken")
	other := c.register()
	c.session(other).rename(other.password, u.name).isTaken()

	elsewhere.call("DELETE", "/sessions/current", nil).is(204)
	elsewhere.isSignedOut()
	c.toldOf(u, "created renamed email_verified", "username was changed")
	me.changePassword(u.password, u.password+"!").is(204)
	me.deleteMe(u.password + "!").is(204)
	me.isSignedOut()
	c.signUp(stranger).is(201)
}

func renameRules(t *testing.T, c client) {
	u := c.register()
	me := c.session(u)
	for _, name := range []string{strings.ToUpper(u.name), u.name + "-ian", u.name + "-Ian"} { // a change of case does not count
		equal(t, "the name", decode[account](me.rename(u.password, name).is(200)).Username, name)
		equal(t, "the profile's", decode[account](c.get("/profiles/"+strings.ToLower(name)).is(200)).Username, name)
	}
	tooSoon := me.rename(u.password, u.name).fails(429, "rate_limited", "username:too_soon")
	equal(t, "the wait is about 30 days", strings.HasPrefix(tooSoon.header.Get("Retry-After"), "259"), true)
	c.patch(u.id, fields{"username": u.name}).is(200) // an operator has no limit, and the name is held for its owner

	other := c.register()
	c.patch(other.id, fields{"username": u.name + "-lan"}).is(200)
	c.patch(u.id, fields{"username": u.name + "-Ian"}).fails(409, "username_taken", "username:look_alike")
	c.patch(other.id, fields{"username": u.name + "-Ian"}).isTaken()
	c.patch(other.id, fields{"username": u.name + "-paul"}).is(200)
	c.patch(other.id, fields{"username": u.name + "-pauI"}).is(200) // like its own name
	c.patch(other.id, fields{"username": other.name}).is(200)
	c.patch(u.id, fields{"username": u.name + "-Ian"}).fails(409, "username_taken", "username:look_alike")
	c.patch(other.id, fields{"username": u.name + "-lola"}).is(200)
	c.patch(other.id, fields{"username": other.name}).is(200)
	equal(t, "a look-alike of a name that is held", c.checkName(u.name+"-Iola").Reason, "look_alike")

	c = c.another(func(config *app.Config) { config.RenameEvery = "off" })
	u, imported := c.register(), c.register()
	c.session(u).rename(u.password, newUser().name).fails(403, "forbidden", "username:fixed")
	c.editDocument(imported.name, func(account *stored.Account) { account.Details.NameMadeUp = true })
	me = c.session(imported)
	me.rename(imported.password, newUser().name).is(200)
	me.rename(imported.password, newUser().name).fails(403, "forbidden", "username:fixed")
}

// editDocument commits a change that no request can make.
func (c client) editDocument(name string, change func(*stored.Account)) {
	c.t.Helper()
	ctx := c.t.Context()
	lock, err := c.Locks.TryLock4Reg(ctx, name)
	must(c.t, err)
	before, err := c.Accounts.Identify(ctx, name)
	must(c.t, err)
	after, err := c.Accounts.Identify(ctx, name)
	must(c.t, err)
	change(&after)
	_, err = c.Store.Commit(ctx, lock, stored.Commit{Before: &before, After: after})
	must(c.t, err)
	must(c.t, c.Locks.Unlock4Reg(ctx, lock))
}

func formerNamesComeFree(t *testing.T, c client) {
	u, name := c.register(), newUser().name
	c.patch(u.id, fields{"username": name}).is(200)
	// An import takes no lock and no first look, so only the commit script can refuse it.
	next := stored.Account{Account: models.NewAccount(models.Name{Typed: u.name, Key: u.name}, models.Name{Typed: "x" + u.email, Key: "x" + u.email})}
	obstacles, _, err := c.Store.CommitNew(t.Context(), []stored.Account{next}, stored.ImportMode{})
	must(t, err)
	equal(t, "the import is refused", obstacles[0].NameHolder != nil, true)

	c.editDocument(name, func(account *stored.Account) {
		equal(t, "days of the hold", time.Until(time.Unix(account.Details.FormerNames[0].Until, 0)).Round(time.Hour), 30*24*time.Hour)
		account.Details.FormerNames[0].Until = time.Now().Unix() - 5
	})
	equal(t, "free", c.checkName(u.name).Available, true)
	second := newUser()
	second.name = u.name
	second.id = decode[account](c.signUp(second).is(201)).ID

	for i := range 11 {
		c.patch(second.id, fields{"username": fmt.Sprint(u.name, "-", i+2)}).is(200)
		equal(t, "the oldest of the names is free", c.checkName(u.name).Available, i == 10)
	}
}

func renameKeepsFactors(t *testing.T, c client) {
	h, me := c.registerHolder()
	name := newUser().name
	me.call("PUT", "/me/username", fields{"username": name}).is(200)
	me.isTwoStep("true")
	equal(t, "by passkey", c.within(c.signInWith(h)).me().Username, name)

	u := c.register()
	me = c.session(u)
	app, _ := me.turnOnCodes(u)
	u.name = newUser().name
	me.rename(u.password, u.name).is(200)
	equal(t, "the session that turned codes on", me.me().Username, u.name)
	c.signIn(u.name, u.password).needsCode()
	c.signInWithCode(u, app.NextCode()).is(201)
}

func renameRacesSignUp(t *testing.T, c client) {
	instances, wanted := c.pair(unchanged), newUser().name
	users := []user{instances[0].register(), instances[0].register(), instances[0].register()}
	replies := race(6, func(i int) reply {
		if i < len(users) {
			return instances[i%2].patch(users[i].id, fields{"username": wanted})
		}
		u := newUser()
		u.name = wanted
		return instances[i%2].signUp(u)
	})
	for i := range replies {
		if replies[i].status == 201 {
			replies[i].status = 200
		}
	}
	soleWinner(t, replies, 200, reply.isTaken)

	// Look-alikes hold different locks, so only the commit script can refuse the second.
	u, rival := c.register(), newUser()
	wake := c.freeze(func() reply { return c.patch(u.id, fields{"username": u.name + "-Ian"}) }, commitWord, u.name+"-Ian")
	rival.name = u.name + "-lan"
	c.signUp(rival).is(201)
	wake().fails(409, "username_taken", "username:look_alike")
}

// swappedNames stops one rename between its two locks. If the other took them in
// another order, each would wait for a minute.
func swappedNames(t *testing.T, c client) {
	a, b := c.register(), c.register()
	asA, asB := c.session(a), c.session(b)
	wake := c.freeze(func() reply { return asB.rename(b.password, a.name) }, recordKey("lock", b.name))
	equal(t, "the first lock is that of the first name", c.Redis.Exists(t.Context(), recordKey("lock", a.name)).Val(), 1)
	for _, answer := range race(2, func(i int) reply {
		if i == 0 {
			return wake()
		}
		return asA.rename(a.password, b.name)
	}) {
		answer.isTaken()
	}
}

// requestsFollowARename renames an account between a request's first read and its write.
func requestsFollowARename(t *testing.T, c client) {
	u := c.register()
	me := c.session(u)
	during := func(request func() reply, words ...string) reply {
		wake := c.freeze(request, words...)
		u.name = newUser().name
		c.patch(u.id, fields{"username": u.name}).is(200)
		return wake()
	}
	signIn := during(func() reply { return c.signIn(u.email, u.password) }, recordKey("sessions", u.name), `"stamp"`)
	second := c.within(signIn)
	equal(t, "the new session", second.me().Username, u.name)

	stale, err := c.Accounts.Authenticate(t.Context(), second.token())
	must(t, err)
	me.changeEmail(u.password, newUser().email).is(202)
	u.name = newUser().name
	c.patch(u.id, fields{"username": u.name}).is(200)
	_, err = c.Accounts.CancelPendingEmail(t.Context(), stale)
	must(t, err)
	equal(t, "no change is pending", decode[struct{ Pending *string }](me.get("/me/email").is(200)).Pending, nil)
	_, err = c.Accounts.RenamePasskey(t.Context(), accounts.Caller{Local: true}, stale, "none", "")
	equal(t, "a change finds the account under its new name", models.CodeOf(err), models.CodeNotFound)
	must(t, c.Accounts.SignOut(t.Context(), stale))
	second.isSignedOut()
}
