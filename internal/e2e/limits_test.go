package e2e

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"roster/internal/app"
	"roster/internal/limits"
)

// isLimited returns the wait that a 429 asks for.
func (r reply) isLimited() time.Duration {
	r.t.Helper()
	seconds, err := strconv.Atoi(r.fails(429, "rate_limited").header.Get("Retry-After"))
	must(r.t, err)
	return time.Duration(seconds) * time.Second
}

// perDay refills too slowly for any test to notice.
func perDay(count int) limits.Rate { return limits.Rate{Count: count, Period: 24 * time.Hour} }

func defaultSignUpLimit(t *testing.T, c client) {
	visitor := c.from(newAddress())
	visitor.signUp(user{}).is(422) // a typing mistake is free
	u, keyed := newUser(), visitor.with("Idempotency-Key", "key")
	keyed.signUp(u).is(201)
	for range 19 {
		visitor.signUp(u).is(409) // an answer that reveals an account is not
	}
	late := newUser()
	if wait := visitor.signUp(late).isLimited(); wait > time.Hour/20+time.Second {
		t.Errorf("the wait is %v, though 20 an hour allows one every 3 minutes", wait)
	}
	keyed.signUp(u).is(201)
	c.from(newAddress()).signUp(late).is(201)
}

// addressLimits spends each allowance through two instances.
func addressLimits(t *testing.T, c client) {
	instances := c.pair(func(config *app.Config) {
		config.Limits.SignUps, config.Limits.SignIns = perDay(2), perDay(2)
		config.Limits.NameChecks, config.Limits.Mails = perDay(2), perDay(2)
	})
	address := newAddress() // the same for all, as each kind has a count of its own
	for name, kind := range map[string]struct {
		request func(client) reply
		allowed int
	}{
		"sign-ups":    {func(c client) reply { return c.signUp(newUser()) }, 201},
		"sign-ins":    {func(c client) reply { return c.signIn(newUser().name, newPassword()) }, 401},
		"name checks": {func(c client) reply { return c.get("/usernames/ann") }, 200},
		"mail":        {func(c client) reply { return c.askReset(newUser().email) }, 202},
	} {
		t.Run(name, func(t *testing.T) {
			first, second := instances[0].in(t), instances[1].in(t)
			kind.request(first.from(address)).is(kind.allowed)
			kind.request(second.from(address)).is(kind.allowed)
			kind.request(first.from(address)).isLimited()
			kind.request(second.from(address)).isLimited()
			kind.request(first.from(newAddress())).is(kind.allowed)
			for range 3 { // a direct loopback client has no limit
				kind.request(first).is(kind.allowed)
			}
		})
	}
}

func clientAddress(t *testing.T, c client) {
	c = c.another(func(config *app.Config) {
		config.Limits.NameChecks = perDay(1)
		config.TrustedProxies = []string{"loopback", "203.0.113.0/24"}
	})
	v6 := newAddress()
	for _, row := range []struct {
		why, forwardedFor string
		status            int
	}{
		{"first", "192.0.2.1", 200},
		{"an IPv4 neighbour", "192.0.2.2", 200},
		{"IPv4 written as IPv6", "::ffff:192.0.2.1", 429},
		{"with a port", "192.0.2.1:4711", 429},
		{"an entry that the client made up", "192.0.2.3, 192.0.2.1", 429},
		{"through a second trusted proxy", "192.0.2.1, 203.0.113.9", 429},
		{"first in IPv6", v6, 200},
		{"the same /64", strings.Replace(v6, "::1", ":0:ffff::2", 1), 429},
		{"the next /64", strings.Replace(v6, "::1", ":1::1", 1), 200},
	} {
		equal(t, row.why, c.from(row.forwardedFor).get("/usernames/ann").status, row.status)
	}
}

// untrustedProxy is one client to Roster, whatever it says about its own clients.
func untrustedProxy(t *testing.T, c client) {
	c = c.another(func(config *app.Config) {
		config.Limits.NameChecks = perDay(1)
		config.TrustedProxies = []string{"none"}
	})
	c.from(newAddress()).get("/usernames/ann").is(200)
	c.from(newAddress()).get("/usernames/ann").isLimited()
	equal(t, "address", c.from(newAddress()).session(c.register()).currentSession().Address, "127.0.0.1")
}

func mailLimits(_ *testing.T, c client) {
	const perAccount = 5
	u := c.register()
	for _, email := range []string{u.email, newUser().email} { // an unknown address is counted alike
		for range perAccount {
			c.from(newAddress()).askReset(email).is(202)
		}
		c.askReset(strings.ToUpper(email)).isLimited()
	}
	me := c.session(u) // strangers' resets have used up nothing of the owner's
	for range perAccount {
		me.call("POST", "/email-verifications", nil).is(202)
	}
	me.call("POST", "/email-verifications", nil).isLimited()
	for range perAccount { // resending has not blocked a correction
		me.changeEmail(u.password, newUser().email).is(202)
	}
	me.changeEmail(u.password, newUser().email).isLimited()
}

const freeGuesses = 10

// guess tries wrong passwords, each from another network.
func (c client) guess(login string, times int) {
	c.t.Helper()
	for range times {
		c.from(newAddress()).signIn(login, newPassword()).fails(401, "invalid_credentials")
	}
}

// endDelayIn moves the end of the delay that strangers' guesses have started.
func (c client) endDelayIn(u user, left time.Duration) {
	c.t.Helper()
	stored, err := c.Accounts.Find(c.t.Context(), u.name)
	must(c.t, err)
	sum := sha256.Sum256([]byte(stored.ID + " " + stored.Stamp))
	key := fmt.Sprintf("rate:roster:guesses:{%x}", sum[:12])
	added, err := c.Redis.HSet(c.t.Context(), key, "until", time.Now().Add(left).UnixMilli()).Result()
	must(c.t, err)
	equal(c.t, "a delay had started", added == 0, true)
}

func growingDelays(t *testing.T, c client) {
	u := c.register()
	c.guess(u.name, freeGuesses/2)
	c.guess(u.email, freeGuesses/2)
	c.endDelayIn(u, 0)
	c.guess(u.name, 1) // starts 10 s
	for _, delay := range []time.Duration{20 * time.Second, 40 * time.Second, 80 * time.Second} {
		c.endDelayIn(u, 0)
		c.guess(u.name, 1)
		// Even the right password must wait, and even on loopback.
		if wait := c.signIn(u.name, u.password).isLimited(); wait <= delay/2 || wait > delay+time.Second {
			t.Errorf("the wait is %v, want about %v", wait, delay)
		}
	}
	c.endDelayIn(u, 0)
	c.signIn(u.name, u.password).is(201)
}

// confirmationsCountAsGuesses tries every other call that tests a password.
func confirmationsCountAsGuesses(_ *testing.T, c client) {
	u := newUser()
	c.with("Idempotency-Key", "key").signUp(u).is(201)
	thief := c.session(u).from(newAddress())
	attempts := []func(password string) reply{
		thief.deleteMe,
		func(password string) reply { return thief.changePassword(password, newPassword()) },
		func(password string) reply { return thief.changeEmail(password, newUser().email) },
		func(password string) reply {
			return thief.with("Idempotency-Key", "key").signUp(user{name: u.name, email: u.email, password: password})
		},
	}
	for i := range freeGuesses {
		attempts[i%len(attempts)](newPassword()).is(422)
	}
	c.endDelayIn(u, time.Hour)
	for _, attempt := range attempts {
		attempt(u.password).isLimited()
	}
}

func strangerCannotLockOut(_ *testing.T, c client) {
	u, home, hotel := c.register(), c.from(newAddress()), c.from(newAddress())
	signedIn := home.session(u)
	c.guess(u.name, freeGuesses)
	c.endDelayIn(u, time.Hour)

	signedIn.me()
	home.signIn(u.name, u.password).is(201)
	hotel.signIn(u.name, u.password).isLimited() // the owner's sign-in gave strangers nothing

	u.password = newPassword()
	hotel.confirmReset(hotel.resetLink(u.email), u.password).is(204)
	c.guess(u.name, freeGuesses)
	c.endDelayIn(u, time.Hour)
	hotel.signIn(u.name, u.password).is(201)
}

func unknownLoginsLookKnown(t *testing.T, c client) {
	c = c.another(func(config *app.Config) { config.Limits.WrongPasswords = 1 })
	logins := []string{c.register().name, c.register().email, newUser().name, newUser().email, newUser().name + " is no name"}
	var firstAnswer string
	for _, login := range logins {
		before := c.Hasher.Stats().Hashes
		wrong := c.signIn(login, newPassword()).fails(401, "invalid_credentials")
		c.signIn(login, newPassword()).isLimited()
		equal(t, "hashes for "+login, c.Hasher.Stats().Hashes-before, 1)

		wrong.header.Del("Date")
		wrong.header.Del("X-Request-Id")
		answer := fmt.Sprintln(wrong.header, string(wrong.body))
		firstAnswer = cmp.Or(firstAnswer, answer)
		equal(t, "answer for "+login, answer, firstAnswer)
	}
}
