package e2e

import (
	"testing"
	"time"

	"roster/internal/app"
	"roster/models"
)

func linkRacers(t *testing.T, c client) {
	const racers = 8
	instances := c.pair(unchanged)
	c = instances[0]
	u := c.register()
	spent := func(r reply) { r.fails(422, "invalid_token") }

	verify := c.link(u.email, "/verify")
	soleWinner(t, race(racers, func(i int) reply { return instances[i%2].confirmEmail(verify) }), 204, spent)

	reset, passwords := c.resetLink(u.email), make([]string, racers)
	winner := soleWinner(t, race(racers, func(i int) reply {
		passwords[i] = newPassword()
		return instances[i%2].confirmReset(reset, passwords[i])
	}), 204, spent)
	c.signIn(u.name, passwords[winner]).is(201)
}

// linkSpentWhileWaiting stops a request that has found its link good, before it takes the lock.
func linkSpentWhileWaiting(_ *testing.T, c client) {
	instances := c.pair(briefLocks)
	slow, fast := instances[0], instances[1]
	u := slow.register()

	verify := slow.link(u.email, "/verify")
	wake := slow.freeze(func() reply { return slow.confirmEmail(verify) }, recordKey("lock", u.name))
	fast.confirmEmail(verify).is(204)
	wake().fails(422, "invalid_token")

	reset, password := slow.resetLink(u.email), newPassword()
	wake = slow.freeze(func() reply { return slow.confirmReset(reset, newPassword()) }, recordKey("lock", u.name))
	fast.confirmReset(reset, password).is(204)
	wake().fails(422, "invalid_token")
	fast.signIn(u.name, password).is(201)
}

// signInRacesPasswordChange stops a sign-in between its check of the password and
// the storing of its session.
func signInRacesPasswordChange(t *testing.T, c client) {
	instances := c.pair(unchanged)
	slow := instances[0]
	u := slow.register()
	owner := instances[1].session(u)

	wake := slow.freeze(func() reply { return slow.signIn(u.name, u.password) }, recordKey("sessions", u.name))
	owner.changePassword(u.password, newPassword()).is(204)
	wake().fails(401, "invalid_credentials")
	equal(t, "sessions", len(owner.sessions()), 1)
}

// changeRacesReset has a thief, who knows the password, change it while the owner resets it.
func changeRacesReset(_ *testing.T, c client) {
	instances := c.pair(briefLocks)
	slow, fast := instances[0], instances[1]
	u, password := fast.register(), newPassword()
	thief := slow.session(u)

	wake := slow.freeze(func() reply { return thief.changePassword(u.password, newPassword()) }, recordKey("lock", u.name))
	fast.confirmReset(fast.resetLink(u.email), password).is(204)
	wake().fails(401, "unauthenticated")
	fast.signIn(u.name, password).is(201)
}

// nextOwner takes the same name, email and password, so that only the account differs.
func nextOwner(t *testing.T, c client) {
	u, keyed, otherEmail := newUser(), c.with("Idempotency-Key", "key"), newUser().email
	first := decode[account](keyed.signUp(u).is(201))
	verify := c.link(u.email, "/verify")
	reset, leaving, leftBehind := c.resetLink(u.email), c.session(u), c.session(u)
	leaving.changeEmail(u.password, otherEmail).is(202)
	change := c.link(otherEmail, "/verify")
	leaving.deleteMe(u.password).is(204)

	second := decode[account](c.signUp(u).is(201))
	if second.ID == first.ID {
		t.Errorf("the id %s was used again", first.ID)
	}
	leaving.isSignedOut()
	leftBehind.isSignedOut()
	c.confirmEmail(verify).fails(422, "invalid_token")
	c.confirmEmail(change).fails(422, "invalid_token")
	c.confirmReset(reset, newPassword()).fails(422, "invalid_token")
	keyed.signUp(u).fails(409, "username_taken", "username:taken", "email:taken")

	me := c.session(u)
	equal(t, "account", me.me(), second)
	equal(t, "sessions", len(me.sessions()), 1)
}

// requestsRaceNextOwner stops a sign-in and a deletion, both past their check of
// the password, until the name has changed hands.
func requestsRaceNextOwner(t *testing.T, c client) {
	instances := c.pair(briefLocks)
	slow, fast := instances[0], instances[1]
	u := fast.register()
	leaving := slow.session(u)

	wakeDeletion := slow.freeze(func() reply { return leaving.deleteMe(u.password) }, recordKey("lock", u.name))
	wakeSignIn := slow.freeze(func() reply { return slow.signIn(u.name, u.password) }, recordKey("sessions", u.name))
	fast.session(u).deleteMe(u.password).is(204)
	second := decode[account](fast.signUp(u).is(201))

	wakeDeletion().fails(401, "unauthenticated")
	wakeSignIn().fails(401, "invalid_credentials")
	equal(t, "account", fast.session(u).me(), second)
}

// operatorRacesNextOwner stops an operator's command before it takes the lock,
// until the name has changed hands.
func operatorRacesNextOwner(t *testing.T, c client) {
	instances := c.pair(briefLocks)
	slow, fast := instances[0], instances[1]
	for command, run := range map[string]func(name string) error{
		"disable": func(name string) error { return slow.SetDisabled(t.Context(), name, true) },
		"delete":  func(name string) error { return slow.Operator().Remove(t.Context(), name) },
	} {
		u := fast.register()
		var err error
		wake := slow.freeze(func() reply { err = run(u.name); return reply{} }, recordKey("lock", u.name))
		fast.session(u).deleteMe(u.password).is(204)
		second := decode[account](fast.signUp(u).is(201))

		wake()
		equal(t, command, models.CodeOf(err), models.CodeNotFound)
		equal(t, "account", fast.session(u).me(), second)
	}
}

// briefLocks is for a request that is frozen inside its process's local lock. In
// embedded mode its rival shares the process, and must wait for that turn to end.
func briefLocks(config *app.Config) {
	if config.Redis == "" {
		config.LockTimeout = time.Second
	}
}
