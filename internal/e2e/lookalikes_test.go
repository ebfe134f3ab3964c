package e2e

import (
	"testing"

	"roster/internal/apptest"
	"roster/internal/stored"
	"roster/models"
	"roster/store/backup"
)

// named returns a new user whose name starts with a text, and ends with another's name.
func named(start string, sibling user) user {
	u := newUser()
	u.name = start + sibling.name
	return u
}

func (c client) refusesLookAlike(u user) {
	c.t.Helper()
	c.signUp(u).fails(409, "username_taken", "username:look_alike")
	equal(c.t, "name check", c.checkName(u.name), availability{u.name, false, "look_alike"})
}

func lookAlikes(t *testing.T, c client) {
	for _, pair := range [][2]string{{"bill", "biII"}, {"biII", "bill"}, {"alice", "alıce"}, {"alıce", "alice"}, {"rnia", "mıa"}} {
		sibling := newUser()
		first, second := named(pair[0], sibling), named(pair[1], sibling)
		c.signUp(first).is(201)
		c.refusesLookAlike(second)

		c.session(first).deleteMe(first.password).is(204)
		c.signUp(second).is(201)
		c.refusesLookAlike(first)
	}

	sibling := newUser()
	for _, start := range []string{"bum", "burn", "a1", "al"} {
		c.signUp(named(start, sibling)).is(201)
	}
	weak := named("ɑl", sibling)
	weak.password = "short"
	c.signUp(weak).fails(422, "invalid", "username:look_alike", "password:too_short")

	for _, name := range []string{"ɑdmin", "ɑdrnin", "no-repIy", "ADMlN", "ꓮꓓꓟꓲꓠ"} {
		u := newUser()
		u.name = name
		c.signUp(u).fails(422, "invalid", "username:reserved")
		equal(t, "name check", c.checkName(name).Reason, "reserved")
	}
}

func racingLookAlikes(t *testing.T, c client) {
	instances, sibling := c.pair(unchanged), newUser()
	spellings := []string{"bill", "biIl", "bilI", "biII", "bıll", "bıIl", "bılI", "bıII"}
	soleWinner(t, race(len(spellings), func(i int) reply { return instances[i%2].signUp(named(spellings[i], sibling)) }), 201,
		func(r reply) { r.fails(409, "username_taken", "username:look_alike") })

	// Here the slow one has passed every look, so only its commit can refuse it.
	slow, fast := named("alıce", sibling), named("alice", sibling)
	wake := instances[0].freeze(func() reply { return instances[0].signUp(slow) }, commitWord, slow.email)
	instances[1].signUp(fast).is(201)
	wake().fails(409, "username_taken", "username:look_alike")
}

// importUsers creates accounts as `roster import` does.
func (c client) importUsers(details stored.Details, users ...user) {
	c.t.Helper()
	var batch []stored.Account
	for _, u := range users {
		name, _ := models.ParseUsername(u.name)
		email, _ := models.ParseEmail(u.email)
		account := stored.Account{Account: models.NewAccount(name, email), Details: details}
		var err error
		account.PasswordHash, err = c.Hasher.Hash(c.t.Context(), u.password)
		must(c.t, err)
		batch = append(batch, account)
	}
	_, err := c.Accounts.Import(c.t.Context(), batch, stored.ImportMode{})
	must(c.t, err)
	must(c.t, c.Accounts.Settle(c.t.Context()))
}

func TestLookAlikesAfterAnImportAndARestore(t *testing.T) {
	t.Parallel()
	c := start(t, apptest.Real(t))
	cyrillic, latin, third := named("асе", user{}), named("ɑce", user{}), named("ace", user{})
	c.importUsers(stored.Details{}, cyrillic, latin)
	c.signUp(named("biII", user{})).is(201)

	for _, lose := range []func() error{
		func() error { return c.Redis.FlushAll(t.Context()).Err() },
		func() error { return c.Redis.Del(t.Context(), stored.ClaimsKey).Err() },
	} {
		must(t, c.Accounts.Settle(t.Context()))
		must(t, lose())
		if answer := c.get("/usernames/ace"); answer.status != 503 {
			equal(t, "available during the loss", decode[availability](answer).Available, false)
		}
		must(t, c.Backup.Restore(t.Context()))
		c.refusesLookAlike(third)
		c.refusesLookAlike(named("bill", user{}))
	}

	// Both of the pair still work, and each blocks the third by itself.
	c.session(latin).changePassword(latin.password, newPassword()).is(204)
	c.session(cyrillic).deleteMe(cyrillic.password).is(204)
	c.refusesLookAlike(third)
	must(t, c.Operator().Remove(t.Context(), latin.name))
	c.signUp(third).is(201)
	must(t, c.Backup.Verify(t.Context(), backup.Verification{Progress: func(int) {}, Report: func(d backup.Difference) { t.Error(d) }}))
}
