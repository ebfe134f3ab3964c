package e2e

import (
	"strings"
	"testing"
	"time"

	"roster/internal/admission"
	"roster/internal/app"
	"roster/internal/apptest"
	"roster/internal/stored"
	"roster/internal/testenv"
	"roster/models"
)

func admitting(rules admission.Config) func(*app.Config) {
	return func(config *app.Config) { config.Admission = rules }
}

func (c client) invite(email string, uses int, life time.Duration) string {
	c.t.Helper()
	token, err := c.Accounts.Invite(c.t.Context(), email, uses, time.Now().Add(life))
	must(c.t, err)
	return token
}

func (c client) signUpInvited(u user, token string) reply {
	return c.call("POST", "/accounts", fields{"username": u.name, "email": u.email, "password": u.password, "invite": token})
}

func closedSignUps(_ *testing.T, c client) {
	c = c.another(admitting(admission.Config{SignUps: admission.Closed}))
	c.signUp(newUser()).fails(403, "signups_closed")
	c.signUp(user{}).fails(403, "signups_closed")
	c.signUpInvited(newUser(), c.invite("", 1, time.Hour)).fails(403, "signups_closed")

	member := newUser()
	c.importUsers(stored.Details{}, member)
	c.session(member)
	c.signUp(member).fails(403, "signups_closed")
}

func invitations(t *testing.T, c client) {
	instances := c.pair(admitting(admission.Config{SignUps: admission.ByInvitation}))
	c = instances[0]
	first, token := newUser(), c.invite("", 2, time.Hour)
	c.signUp(first).fails(403, "invite_required")
	c.signUpInvited(first, token+"A").fails(403, "invite_required")

	// Neither a refusal nor a replay spends a use.
	keyed := c.with("Idempotency-Key", "key")
	c.signUpInvited(user{name: first.name, email: first.email, password: "short"}, token).fails(422, "invalid", "password:too_short")
	keyed.signUpInvited(first, " "+strings.ToLower(token)+"\n").is(201)
	keyed.signUpInvited(first, token).is(201)
	c.signUpInvited(first, token).is(409)
	c.signUpInvited(newUser(), token).is(201)
	c.signUpInvited(newUser(), token).fails(403, "invite_required")
	keyed.signUpInvited(first, token).is(201)
	c.signUp(first).fails(403, "invite_required") // and a stranger does not learn that the email is taken

	guest := newUser()
	personal := c.invite(strings.ToUpper(guest.email), 1, time.Hour)
	c.signUpInvited(newUser(), personal).fails(403, "invite_required", "email:not_invited")
	c.signUpInvited(guest, personal).is(201)

	once := c.invite("", 1, time.Hour)
	soleWinner(t, race(20, func(i int) reply { return instances[i%2].signUpInvited(newUser(), once) }), 201,
		func(r reply) { r.fails(403, "invite_required") })
}

// invitationEndsDuringSignUp stops sign-ups that have found their invitation good.
func invitationEndsDuringSignUp(t *testing.T, c client) {
	c = c.another(admitting(admission.Config{SignUps: admission.ByInvitation}))
	for _, ended := range []stored.Invitation{
		{Uses: 0, Expires: time.Now().Add(time.Hour).UnixMilli()},
		{Uses: 1, Expires: time.Now().Add(-time.Second).UnixMilli()},
	} {
		u, token := newUser(), c.invite("", 1, time.Hour)
		wake := c.freeze(func() reply { return c.signUpInvited(u, token) }, commitWord, u.email)
		must(t, c.Redis.Set(t.Context(), stored.InvitationPrefix+stored.Digest(token), stored.Encode(ended), time.Hour).Err())
		wake().fails(403, "invite_required")
		c.signUpInvited(user{}, token).fails(403, "invite_required")
	}
}

// replayLosesItsAccount deletes an account while a replay, which has no invitation, waits for the lock.
func replayLosesItsAccount(t *testing.T, c client) {
	instances := c.pair(func(config *app.Config) {
		briefLocks(config)
		config.Admission.SignUps = admission.ByInvitation
	})
	slow, u := instances[0].with("Idempotency-Key", "key"), newUser()
	slow.signUpInvited(u, slow.invite("", 1, time.Hour)).is(201)
	wake := slow.freeze(func() reply { return slow.signUp(u) }, recordKey("lock", u.name))
	must(t, instances[1].Operator().Remove(t.Context(), u.name))
	wake().fails(403, "invite_required")
}

func emailDomains(t *testing.T, c client) {
	c = c.another(admitting(admission.Config{AllowEmailDomains: []string{"example.com"}, BlockEmailDomains: []string{"guests.example.com"}}))
	u := c.register()
	me := c.session(u)
	for _, domain := range []string{"example.org", "notexample.com", "GUESTS.example.com", "a.guests.example.com"} {
		other := newUser()
		other.email = other.name + "@" + domain
		c.signUp(other).fails(422, "invalid", "email:domain_not_allowed")
		me.changeEmail(u.password, other.email).fails(422, "invalid", "email:domain_not_allowed")
		_, err := c.Accounts.Invite(t.Context(), other.email, 1, time.Now().Add(time.Hour))
		equal(t, "invitation", models.CodeOf(err), models.CodeInvalid)
	}
	me.changeEmail(u.password, u.name+"@staff.example.com").is(202)
}

func TestDomainBlockedBeforeTheLinkIsUsed(t *testing.T) {
	t.Parallel()
	before := start(t, apptest.Real(t))
	u := before.register()
	before.session(u).changeEmail(u.password, "new@example.org").is(202)
	link := before.link("new@example.org", "/verify")

	after := before.another(admitting(admission.Config{BlockEmailDomains: []string{"example.org", "example.com"}}))
	after.confirmEmail(link).fails(422, "invalid", "email:domain_not_allowed")
	after.confirmEmail(before.link(u.email, "/verify")).is(204) // an address that an account has is not bound
}

func confirmationRequired(_ *testing.T, c client) {
	c = c.another(admitting(admission.Config{RequireVerifiedEmail: true}))
	u := c.register()
	me := c.session(u)
	me.me()
	me.callRoot("GET", "/auth/check", nil).fails(403, "email_unverified").has("X-Roster-User-Id", "")
	me.callRoot("GET", "/auth/forward", nil).is(303).has("Location", c.URL+"/account/confirm").has("X-Roster-User-Id", "")
	c.get("/profiles/"+u.name).fails(404, "not_found")

	c.confirmEmail(c.link(u.email, "/verify")).is(204)
	me.callRoot("GET", "/auth/check", nil).is(200)
	c.get("/profiles/" + u.name).is(200)
}

func TestUnconfirmedAccountsExpire(t *testing.T) {
	t.Parallel()
	c := start(t, apptest.Real(t))
	confirmed, reset, moved, disabled, imported, old := c.register(), c.register(), c.register(), c.register(), newUser(), newUser()
	c.confirmEmail(c.link(confirmed.email, "/verify")).is(204)
	c.confirmReset(c.resetLink(reset.email), reset.password).is(204)
	c.session(moved).changeEmail(moved.password, "new-"+moved.email).is(202)
	c.confirmEmail(c.link("new-"+moved.email, "/verify")).is(204)
	must(t, c.SetDisabled(t.Context(), disabled.name, true))
	c.importUsers(stored.Details{NeverConfirmed: true, Language: "en"}, imported)
	// This writes an account as release 1 did.
	lock, err := c.Locks.TryLock4Reg(t.Context(), old.name)
	must(t, err)
	_, err = c.Store.Create(t.Context(), lock, models.NewAccount(models.Name{Typed: old.name, Key: old.name}, models.Name{Typed: old.email, Key: old.email}), "")
	must(t, err)
	// A backup that is behind may still have an account as it was before its confirmation.
	must(t, c.Accounts.Settle(t.Context()))
	must(t, c.DB.Exec(`UPDATE accounts SET email_verified = false, details = '{"n":true}' WHERE email_verified`).Error)
	squatter := c.register() // the youngest, so the others are past their time when it goes

	strict := c.another(admitting(admission.Config{ExpireUnverified: "1s"}))
	testenv.Eventually(t, "the squatter is gone", func() bool { return c.checkName(squatter.name).Available })
	strict.Stop()
	for _, u := range []user{confirmed, reset, moved, disabled, imported, old} {
		equal(t, u.name+" is gone", c.checkName(u.name).Available, false)
	}
	last := c.history(squatter.id)[1]
	equal(t, "event", last.Type+" "+last.Actor, "account.deleted roster")
	c.signUp(squatter).is(201)
	for range 2 {
		equal(t, "mail", c.mailbox.Wait(t, squatter.email).Subject, "Verify your email address")
	}
}

func TestAYoungAccountDoesNotExpire(t *testing.T) {
	t.Parallel()
	c := start(t, apptest.Real(t))
	young := c.register()
	if text := c.mailbox.Wait(t, young.email).Text; strings.Contains(text, "is deleted after") {
		t.Errorf("with no expiry, the mail says: %s", text)
	}
	must(t, c.Accounts.Settle(t.Context()))
	must(t, c.DB.Exec("UPDATE accounts SET created_at = '2020-01-01'").Error) // Redis decides

	deleted, err := c.another(admitting(admission.Config{ExpireUnverified: "1h"})).Accounts.ExpireUnverified(t.Context())
	must(t, err)
	equal(t, "deleted", deleted, 0)
	equal(t, "the name is free", c.checkName(young.name).Available, false)
}

func TestEmbeddedExpiry(t *testing.T) {
	t.Parallel()
	config := apptest.Embedded(t)
	config.Admission.ExpireUnverified = "1s"
	c := start(t, config)
	u := c.register()
	testenv.Eventually(t, "the account is gone", func() bool { return c.checkName(u.name).Available })
}
