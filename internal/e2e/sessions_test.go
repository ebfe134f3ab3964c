package e2e

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"roster/internal/stored"
	"roster/internal/testenv"
)

type session struct {
	ID, Address string
	Current     bool
	UserAgent   string `json:"user_agent"`
}

func (c client) sessions() []session {
	c.t.Helper()
	return decode[struct{ Sessions []session }](c.get("/sessions").is(200)).Sessions
}

func (c client) currentSession() session {
	c.t.Helper()
	current := slices.DeleteFunc(c.sessions(), func(s session) bool { return !s.Current })
	if len(current) != 1 {
		c.t.Fatalf("want one current session: %+v", current)
	}
	return current[0]
}

func sessions(t *testing.T, c client) {
	u, address := c.register(), newAddress()
	laptop, phone := c.session(u), c.from(address).with("User-Agent", "Phone/1.0").session(u)
	equal(t, "sessions", len(laptop.sessions()), 2)
	listed := phone.currentSession()
	equal(t, "the phone's session", listed, session{listed.ID, address, true, "Phone/1.0"})
	c.as(listed.ID).isSignedOut() // an id is no token

	c.session(c.register()).call("DELETE", "/sessions/"+listed.ID, nil).fails(404, "not_found")
	phone.me()
	laptop.call("DELETE", "/sessions/"+listed.ID, nil).is(204)
	phone.isSignedOut()
	laptop.call("DELETE", "/sessions/"+listed.ID, nil).fails(404, "not_found")
	equal(t, "sessions", len(laptop.sessions()), 1)

	tablet := c.session(u)
	laptop.call("DELETE", "/sessions/current", nil).is(204)
	laptop.isSignedOut()
	tablet.me()
}

func authCheck(t *testing.T, c client) {
	u := newUser()
	u.name, u.email = "王芳"+u.name, "a+"+u.email
	id := decode[account](c.signUp(u).is(201)).ID
	bearer := c.session(u)
	cookie := c.with("Cookie", "roster_session="+bearer.token())
	for _, caller := range []client{bearer, cookie, cookie.with("X-Roster-User-Id", "forged")} {
		for _, method := range []string{"GET", "POST", "PROPFIND"} {
			caller.callRoot(method, "/auth/check", nil).is(200).
				has("X-Roster-User-Id", id).has("X-Roster-Username", url.PathEscape(u.name)).has("X-Roster-Email-Verified", "false").
				has("X-Roster-Email", "a%2B"+u.email[2:]).has("X-Roster-Two-Step", "false")
		}
		caller.callRoot("GET", "/auth/forward", nil).is(200).has("X-Roster-User-Id", id)
	}
	for _, spelling := range []string{"X-Roster-Email", "x_roster_email", "X-ROSTER.EMAIL", "X-Roster-Two-Step", "x_roster_two.step"} {
		cookie.with(spelling, "boss@example.com").callRoot("GET", "/auth/check", nil).fails(403, "forbidden")
		cookie.with(spelling, "boss@example.com").callRoot("GET", "/auth/forward", nil).is(403)
	}
	for asked, next := range map[string]string{"/a?b=1&c=2": "?next=%2Fa%3Fb%3D1%26c%3D2", "//other.example": ""} {
		c.with("X-Forwarded-Uri", asked).callRoot("GET", "/auth/forward", nil).is(303).has("Location", c.URL+"/signin"+next)
	}
	c.confirmEmail(c.link(u.email, "/verify")).is(204)
	cookie.callRoot("GET", "/auth/check", nil).is(200).has("X-Roster-Email-Verified", "true")
	c.with("X-Roster-User-Id", id).callRoot("GET", "/auth/check", nil).fails(401, "unauthenticated").has("X-Roster-User-Id", "")
}

func passwordChange(t *testing.T, c client) {
	u, next := c.register(), newPassword()
	here, elsewhere := c.session(u), c.session(u)
	reset := c.resetLink(u.email)

	here.changePassword(next, "short").fails(422, "invalid", "current_password:wrong", "new_password:too_short")
	here.changePassword(next, next).fails(422, "invalid", "current_password:wrong")
	elsewhere.me()

	here.changePassword(u.password, next).is(204)
	elsewhere.isSignedOut()
	equal(t, "sessions", len(here.sessions()), 1)
	c.signIn(u.name, u.password).fails(401, "invalid_credentials")
	c.signIn(u.name, next).is(201)
	c.confirmReset(reset, newPassword()).fails(422, "invalid_token")
	c.awaitNotice(u.email, "Your password was changed")
}

func disabling(t *testing.T, c client) {
	u, keyed := newUser(), c.with("Idempotency-Key", "key")
	keyed.signUp(u).is(201)
	before, reset := c.session(u), c.resetLink(u.email)
	must(t, c.SetDisabled(t.Context(), u.name, true))

	before.isSignedOut()
	c.signIn(u.name, u.password).fails(403, "account_disabled")
	c.signIn(u.name, newPassword()).fails(401, "invalid_credentials")
	keyed.signUp(u).fails(403, "account_disabled")
	c.confirmReset(reset, newPassword()).fails(422, "invalid_token")
	c.askReset(u.email).is(202)
	c.get("/profiles/"+u.name).fails(404, "not_found")
	equal(t, "name", c.checkName(u.name).Reason, "taken")

	must(t, c.SetDisabled(t.Context(), u.name, false))
	before.isSignedOut()
	after := c.session(u)
	after.me()

	// A Go program can set the flag alone. Disabling must still end the sessions.
	key := stored.AccountPrefix + u.name
	flagged := strings.TrimSuffix(c.Redis.Get(t.Context(), key).Val(), "}") + `,"d":true}`
	must(t, c.Redis.Set(t.Context(), key, flagged, 0).Err())
	must(t, c.SetDisabled(t.Context(), u.name, true))
	after.isSignedOut()
}

// expire checks how long an account's one session or link lives, and then moves
// its end into the past. The key stays, as it does while a later grant lives.
func (c client) expire(kind string, u user, life time.Duration) {
	c.t.Helper()
	ctx, key := c.t.Context(), recordKey(kind, u.name)
	// A link's reservation goes a moment after its mail has arrived.
	testenv.Eventually(c.t, "one grant in "+key, func() bool { return c.Redis.HLen(ctx, key).Val() == 1 })
	equal(c.t, "TTL of "+key, c.Redis.TTL(ctx, key).Val().Round(time.Hour), life)
	for id, encoded := range c.Redis.HGetAll(ctx, key).Val() {
		var grant struct{ Created, Expires int64 }
		must(c.t, json.Unmarshal([]byte(encoded), &grant))
		equal(c.t, "life in "+key, time.Duration(grant.Expires-grant.Created)*time.Second, life)
		must(c.t, c.Redis.HSet(ctx, key, id, strings.Replace(encoded, fmt.Sprint(grant.Expires), fmt.Sprint(grant.Created), 1)).Err())
	}
}

func expiry(_ *testing.T, c client) {
	u := c.register()
	verify := c.link(u.email, "/verify")
	c.expire("links", u, 24*time.Hour)
	c.confirmEmail(verify).fails(422, "invalid_token")

	reset := c.resetLink(u.email)
	c.expire("links", u, time.Hour)
	c.confirmReset(reset, newPassword()).fails(422, "invalid_token")

	me, next := c.session(u), newUser().email
	me.changeEmail(u.password, next).is(202)
	change := c.link(next, "/verify")
	c.expire("links", u, 24*time.Hour)
	c.confirmEmail(change).fails(422, "invalid_token")

	c.expire("sessions", u, 30*24*time.Hour)
	me.isSignedOut()
}
