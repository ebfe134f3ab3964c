package e2e

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"roster/internal/app"
	"roster/internal/apptest"
	"roster/internal/testenv"
)

func signUpAndIn(t *testing.T, c client) {
	u, before := newUser(), time.Now().Truncate(time.Millisecond)
	created := decode[account](c.signUp(u).is(201))
	equal(t, "account", created, account{ID: created.ID, Username: u.name, Email: u.email, CreatedAt: created.CreatedAt})
	if created.ID == "" || created.CreatedAt.Before(before) || created.CreatedAt.After(time.Now()) {
		t.Errorf("want an id and the time of the sign-up: %+v", created)
	}
	for _, login := range []string{u.name, u.email} {
		session := decode[signedIn](c.signIn(login, u.password).is(201))
		equal(t, "account in the session", session.Account, created)
		equal(t, "life of a session", time.Until(session.ExpiresAt).Round(time.Hour), 30*24*time.Hour)
		equal(t, "/me", c.as(session.Token).me(), created)
	}
	c.signIn(u.name, newPassword()).fails(401, "invalid_credentials")
	c.signIn(u.name, u.password+" ").fails(401, "invalid_credentials")
	c.signIn(" ", "").fails(422, "invalid", "login:required", "password:required")
}

func refusedSignUps(t *testing.T, c client) {
	good := newUser()
	for _, row := range []struct {
		change fields
		want   []string
	}{
		{fields{"username": "\u0430lice"}, []string{"username:mixed_scripts"}},
		{fields{"username": "ali\u200bce"}, []string{"username:invisible_characters"}},
		{fields{"username": "Admin"}, []string{"username:reserved"}},
		{fields{"username": "a"}, []string{"username:too_short"}},
		{fields{"username": strings.Repeat("a", 33)}, []string{"username:too_long"}},
		{fields{"username": "<b>ann"}, []string{"username:invalid_characters"}},
		{fields{"username": ".ann"}, []string{"username:invalid_edge"}},
		{fields{"email": "ann@example.com\r\nBcc: bob@example.com"}, []string{"email:invisible_characters"}},
		{fields{"email": strings.Repeat("a", 243) + "@example.com"}, []string{"email:too_long"}},
		{fields{"password": "passwordpassword"}, []string{"password:common"}},
		{fields{"password": "aaaaaaaaaaaaaaaa"}, []string{"password:pattern"}},
		{fields{"password": "1234567890123456"}, []string{"password:pattern"}},
		{fields{"password": good.email}, []string{"password:personal"}},
		{fields{"password": "tide lantern 4"}, []string{"password:too_short"}},
		{fields{"password": good.password + strings.Repeat("x", 256)}, []string{"password:too_long"}},
		{fields{"email": "ann", "password": "short"}, []string{"email:invalid_format", "password:too_short"}},
		{fields{"username": "", "email": "", "password": ""}, []string{"username:required", "email:required", "password:required"}},
	} {
		t.Run(strings.Join(row.want, ","), func(t *testing.T) {
			body := fields{"username": good.name, "email": good.email, "password": good.password}
			maps.Copy(body, row.change)
			c.in(t).call("POST", "/accounts", body).fails(422, "invalid", row.want...)
		})
	}
	c.signUp(good).is(201) // no refusal claimed the name or the email
}

func takenNamesAndEmails(_ *testing.T, c client) {
	first, second := c.register(), newUser()
	c.signUp(user{name: first.name, email: second.email, password: second.password}).fails(409, "username_taken", "username:taken")
	c.signUp(user{name: second.name, email: first.email, password: second.password}).fails(409, "email_taken", "email:taken")
	c.signUp(first).fails(409, "username_taken", "username:taken", "email:taken")
	c.signIn(first.name, second.password).fails(401, "invalid_credentials")
	c.signUp(second).is(201)
}

func spellingsOfOneName(t *testing.T, c client) {
	for _, spellings := range [][]string{{" Alice ", "alice", "Ａｌｉｃｅ"}, {"张伟"}, {"Zo\u00eb", "zoe\u0308"}, {"Zoe"}} {
		u := newUser()
		u.name = spellings[0]
		created := decode[account](c.signUp(u).is(201))
		equal(t, "name", created.Username, strings.TrimSpace(u.name))
		for _, spelling := range spellings {
			rival := newUser()
			rival.name = spelling
			c.signUp(rival).fails(409, "username_taken", "username:taken")
			equal(t, "account of "+spelling, decode[signedIn](c.signIn(spelling, u.password).is(201)).Account, created)
		}
	}
}

func spellingsOfOneEmail(t *testing.T, c client) {
	u := newUser()
	u.email = " Ann@Example.com "
	created := decode[account](c.signUp(u).is(201))
	equal(t, "email", created.Email, "Ann@Example.com")
	for _, spelling := range []string{u.email, "ann@example.com"} {
		rival := newUser()
		rival.email = spelling
		c.signUp(rival).fails(409, "email_taken", "email:taken")

		c.askReset(spelling).is(202)
		u.password = newPassword()
		c.confirmReset(c.link(created.Email, "/reset"), u.password).is(204)
		equal(t, "account of "+spelling, decode[signedIn](c.signIn(spelling, u.password).is(201)).Account.ID, created.ID)
	}
	for _, distinct := range []string{"a.nn@example.com", "ann+tag@example.com", "ann@bücher.example"} {
		u = newUser()
		u.email = distinct
		c.signUp(u).is(201)
	}
	c.signIn("ann@xn--bcher-kva.example", u.password).is(201)
}

func longPasswords(_ *testing.T, c client) {
	for _, password := range []string{
		(newPassword() + newPassword() + newPassword())[:100],
		"清晨的码头停着七条旧船渔夫数完绳结便去山后买盐顺路看望老木匠",
	} {
		u := newUser()
		u.password = password
		c.signUp(u).is(201)
		c.signIn(u.name, password[:72]).fails(401, "invalid_credentials")
		c.signIn(u.name, password).is(201)
	}
	u := newUser()
	u.password = " caf\u00e9 by the old harbour "
	c.signUp(u).is(201)
	c.signIn(u.name, " cafe\u0301 by the old harbour ").is(201)
	c.signIn(u.name, strings.TrimSpace(u.password)).fails(401, "invalid_credentials")
}

func nameChecks(t *testing.T, c client) {
	taken, free := strings.ToUpper(c.register().name), newUser().name
	for typed, want := range map[string]availability{
		" " + free: {free, true, ""},
		taken:      {taken, false, "taken"},
		"root":     {"root", false, "reserved"},
		"a/b":      {"a/b", false, "invalid_characters"},
		"李娜":       {"李娜", true, ""},
	} {
		equal(t, typed, c.checkName(typed), want)
	}
}

func idempotency(t *testing.T, c client) {
	u, keyed := newUser(), c.with("Idempotency-Key", "first")
	created := decode[account](keyed.signUp(u).is(201))
	equal(t, "replay", decode[account](keyed.signUp(u).is(201)), created)

	keyed.signUp(user{name: u.name, email: newUser().email, password: u.password}).fails(422, "idempotency_mismatch")
	keyed.signUp(user{name: u.name, email: u.email, password: newPassword()}).fails(422, "idempotency_mismatch")
	c.with("Idempotency-Key", "second").signUp(u).fails(409, "username_taken", "username:taken", "email:taken")
	c.with("Idempotency-Key", strings.Repeat("k", 256)).signUp(newUser()).fails(400, "malformed_request")
	keyed.signUp(newUser()).is(201) // a key belongs to one username

	receipt := recordKey("receipt", u.name)
	equal(t, "life of a key", c.Redis.TTL(t.Context(), receipt).Val().Round(time.Hour), 24*time.Hour)
	must(t, c.Redis.Del(t.Context(), receipt).Err())
	keyed.signUp(u).fails(409, "username_taken", "username:taken", "email:taken")
}

func idempotentRacers(t *testing.T, c client) {
	u, instances := newUser(), c.pair(unchanged)
	replies := race(6, func(i int) reply { return instances[i%2].with("Idempotency-Key", "double click").signUp(u) })
	for _, r := range replies {
		equal(t, "account", decode[account](r.is(201)), decode[account](replies[0]))
	}
}

func racersForOneName(t *testing.T, c client) {
	name, instances := newUser().name, c.pair(unchanged)
	racers := make([]user, 100)
	replies := race(len(racers), func(i int) reply {
		racers[i] = newUser()
		racers[i].name = name
		return instances[i%2].signUp(racers[i])
	})
	winner := soleWinner(t, replies, 201, func(r reply) { r.fails(409, "username_taken", "username:taken") })

	hashes := instances[0].Hasher.Stats().Hashes
	if instances[1].site != instances[0].site {
		hashes += instances[1].Hasher.Stats().Hashes
	}
	equal(t, "hashes", hashes, 1)
	equal(t, "owner", instances[0].session(racers[winner]).me().Email, racers[winner].email)
}

func racersForOneEmail(t *testing.T, c client) {
	email, instances := newUser().email, c.pair(unchanged)
	racers := make([]user, 40)
	for i := range racers {
		racers[i] = newUser()
		racers[i].email = email
	}
	// This one has found the email free, so only its commit can refuse it.
	wake := instances[0].freeze(func() reply { return instances[0].signUp(racers[0]) }, commitWord)
	replies := race(len(racers)-1, func(i int) reply { return instances[i%2].signUp(racers[i+1]) })
	replies = append([]reply{wake()}, replies...)

	winner := soleWinner(t, replies, 201, func(r reply) { r.fails(409, "email_taken", "email:taken") })
	for i, racer := range racers {
		equal(t, racer.name+" is free", instances[1].checkName(racer.name).Available, i != winner)
	}
}

func lockStillHeld(t *testing.T, c client) {
	const timeout = 3 * time.Second
	c = c.another(func(config *app.Config) { config.LockTimeout = timeout })
	u := newUser()
	// With a timestamp in the future, the lock is too young to take over for the whole wait.
	held := fmt.Sprintf("%d:other", time.Now().Add(timeout).UnixMilli())
	must(t, c.Redis.Set(t.Context(), recordKey("lock", u.name), held, time.Hour).Err())

	c.signUp(u).fails(503, "busy").has("Retry-After", "1")
	equal(t, "lock", c.Redis.Get(t.Context(), recordKey("lock", u.name)).Val(), held)
	equal(t, "the name is free", c.checkName(u.name).Available, true)
}

// TestRacersForOneEmailPayForNoHashOnceItIsTaken holds every core until all the racers have
// found the email free, and another instance has then given it away.
func TestRacersForOneEmailPayForNoHashOnceItIsTaken(t *testing.T) {
	t.Parallel()
	const racers = 40
	c := start(t, apptest.Real(t))
	rival, winner := c.another(unchanged), newUser()

	var holders sync.WaitGroup
	release := make(chan struct{})
	for range runtime.GOMAXPROCS(0) {
		holding := make(chan struct{})
		holders.Go(func() {
			_, _ = c.Hasher.HashUnless(t.Context(), "", func() error { close(holding); <-release; return errors.New("no hash is wanted") })
		})
		<-holding
	}
	answers := make(chan []reply, 1)
	go func() {
		answers <- race(racers, func(int) reply {
			racer := newUser()
			racer.email = winner.email
			return c.signUp(racer)
		})
	}()
	// On a slow machine, some may give up in the queue before the last one joins it.
	testenv.Eventually(t, "all wait for a core", func() bool {
		stats := c.Hasher.Stats()
		return stats.Waiting+int64(stats.Refused) >= racers
	})
	rival.signUp(winner).is(201)
	close(release)
	holders.Wait()

	var busy uint64
	for _, answer := range <-answers {
		if answer.status == 503 {
			busy++
		} else {
			answer.fails(409, "email_taken", "email:taken")
		}
	}
	equal(t, "hashes", c.Hasher.Stats().Hashes, 0)
	equal(t, "503s against the queue's refusals", busy, c.Hasher.Stats().Refused)
}
