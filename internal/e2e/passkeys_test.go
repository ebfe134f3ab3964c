package e2e

import (
	"bytes"
	"crypto/rand"
	"maps"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/descope/virtualwebauthn"

	"roster/internal/accounts"
	"roster/internal/admission"
	"roster/internal/app"
	"roster/internal/stored"
	"roster/internal/testenv/passkey"
)

func passkeyLife(t *testing.T, c client) {
	first, me := c.registerHolder()
	equal(t, "user handle", string(first.device.Options.UserHandle), first.id)
	me.isTwoStep("true")
	c.signIn(first.name, newPassword()).fails(401, "invalid_credentials")
	c.confirmEmail(c.link(first.email, "/verify")).is(204)
	me.call("DELETE", first.passkeyPath(), nil).fails(409, "last_way_in")

	lostPhone := c.within(c.signInWith(first))
	equal(t, "account", lostPhone.me().ID, first.id)
	options := decode[struct {
		PublicKey struct{ ExcludeCredentials []listedPasskey }
	}](me.askToAdd(nil).is(200))
	equal(t, "excluded passkey", options.PublicKey.ExcludeCredentials[0].ID, me.passkeys()[0].ID)
	me.call("POST", "/me/passkeys", c.answer(first.device, create, me.askToAdd(nil))).fails(422, "invalid", "credential:taken")
	second := me.addPasskey(first.user)
	laptop := c.within(c.signInWith(second))

	me.call("PATCH", second.passkeyPath(), fields{"name": strings.Repeat("é", 65)}).fails(422, "invalid", "name:too_long")
	me.call("PATCH", second.passkeyPath(), fields{"name": "a\x00b"}).fails(422, "invalid", "name:invalid_characters")
	me.call("PATCH", second.passkeyPath(), fields{"name": " Work\n<laptop> "}).is(200)
	equal(t, "name", me.passkeys()[1].Name, "Work <laptop>")
	_, stranger := c.registerHolder()
	stranger.call("PATCH", second.passkeyPath(), fields{"name": "mine"}).fails(404, "not_found")
	stranger.call("DELETE", second.passkeyPath(), nil).fails(404, "not_found")

	me.call("DELETE", first.passkeyPath(), nil).is(204)
	lostPhone.isSignedOut()
	equal(t, "passkeys", len(laptop.passkeys()), 1)
	c.signInWith(first).fails(401, "invalid_credentials", "credential:unknown")
	c.signInWith(second).is(201)
	me.call("DELETE", second.passkeyPath(), nil).fails(409, "last_way_in")
	c.toldOf(first.user, "created email_verified passkey_added passkey_renamed passkey_removed", "passkey was added", "passkey was removed")

	must(t, c.SetDisabled(t.Context(), first.name, true))
	c.signInWith(second).fails(403, "account_disabled")
}

func passkeySignUpRules(t *testing.T, c client) {
	taken, h := c.register(), newHolder()
	c.askToSignUp(user{name: "a", email: "b"}).fails(422, "invalid", "username:too_short", "email:invalid_format")
	c.askToSignUp(taken).fails(409, "username_taken", "username:taken", "email:taken")

	// A prompt that is cancelled holds nothing.
	cancelled := c.askToSignUp(h.user).is(200)
	equal(t, "the name is free", c.checkName(h.name).Available, true)
	equal(t, "locks", c.Redis.Exists(t.Context(), recordKey("lock", h.name)).Val(), 0)
	c.finishSignUp(c.answer(h.device, create, c.askToSignUp(h.user))).is(201)
	c.finishSignUp(c.answer(passkey.NewDevice(""), create, cancelled)).fails(409, "username_taken", "username:taken", "email:taken")

	c = c.another(admitting(admission.Config{SignUps: admission.ByInvitation}))
	token := c.invite("", 1, time.Hour)
	invited := func() fields {
		h := newHolder()
		return c.answer(h.device, create, c.call("POST", "/accounts/passkey/options", fields{"username": h.name, "email": h.email, "invite": token}))
	}
	c.askToSignUp(newUser()).fails(403, "invite_required")
	early, late := invited(), invited()
	c.finishSignUp(early).is(201)
	c.finishSignUp(late).fails(403, "invite_required")
}

func passkeyRacers(t *testing.T, c client) {
	const racers = 100
	instances, name := c.pair(unchanged), newUser().name
	holders, answers := make([]holder, racers), make([]fields, racers)
	for i := range racers {
		holders[i] = newHolder()
		holders[i].name = name
		answers[i] = instances[i%2].answer(holders[i].device, create, instances[i%2].askToSignUp(holders[i].user))
	}
	replies := race(racers, func(i int) reply { return instances[i%2].finishSignUp(answers[i]) })
	winner := soleWinner(t, replies, 201, func(r reply) { r.fails(409, "username_taken", "username:taken") })
	equal(t, "owner", instances[0].within(instances[0].signInWith(holders[winner])).me().Email, holders[winner].email)
	instances[0].signInWith(holders[(winner+1)%racers]).fails(401, "invalid_credentials", "credential:unknown")
}

func passkeyIdempotency(t *testing.T, c client) {
	keyed := c.with("Idempotency-Key", "key")
	signUp := func() (holder, fields, client) {
		h := newHolder()
		answer := c.answer(h.device, create, c.askToSignUp(h.user))
		replies := race(3, func(int) reply { return keyed.finishSignUp(answer) })
		h.id = decode[signedIn](replies[0].is(201)).Account.ID
		for _, r := range replies {
			equal(t, "account", c.within(r).me().ID, h.id)
		}
		return h, answer, c.within(replies[0])
	}
	expire := func(answer fields) {
		equal(t, "challenges", c.Redis.Del(t.Context(), stored.ChallengePrefix+"sign-up:"+stored.Digest(answer["challenge_id"])).Val(), 1)
	}

	h, answer, _ := signUp()
	c.finishSignUp(answer).fails(422, "invalid", "challenge_id:expired")
	c.with("Idempotency-Key", "other").finishSignUp(answer).fails(422, "invalid", "challenge_id:expired")
	changed := maps.Clone(answer)
	changed["credential"] = "{}"
	keyed.finishSignUp(changed).fails(422, "idempotency_mismatch")
	expire(answer)
	equal(t, "account after the challenge has expired", c.within(keyed.finishSignUp(answer)).me().ID, h.id)
	c.toldOf(h.user, "created")
	// A late replay has signed nothing, so it confirms no sensitive change.
	key := recordKey("account", h.name)
	must(t, c.Redis.Set(t.Context(), key, regexp.MustCompile(`"t":\d+`).ReplaceAllString(c.Redis.Get(t.Context(), key).Val(), `"t":1`), 0).Err())
	late := c.within(keyed.finishSignUp(answer))
	late.isTwoStep("false")
	late.askToAdd(nil).fails(403, "passkey_required")

	h, answer, me := signUp()
	me.turnOnCodes(h.user)
	keyed.finishSignUp(answer).needsCode()

	h, answer, me = signUp()
	me.addPasskey(h.user)
	me.call("DELETE", h.passkeyPath(), nil).is(204)
	keyed.finishSignUp(answer).fails(422, "idempotency_mismatch")

	_, answer, me = signUp()
	me.changePassword("", newPassword()).is(204)
	keyed.finishSignUp(answer).fails(422, "idempotency_mismatch")

	h, answer, me = signUp()
	me.call("DELETE", "/me", nil).is(204)
	keyed.finishSignUp(answer).fails(422, "invalid", "challenge_id:expired")
	equal(t, "the deleted account's name is free", c.checkName(h.name).Available, true)
}

func refusedAnswers(t *testing.T, c client) {
	h, me := c.registerHolder()
	other, stranger := c.registerHolder()
	once := c.answer(h.device, sign, c.askToSignIn())
	soleWinner(t, race(4, func(int) reply { return c.finishSignIn(once) }), 201,
		func(r reply) { r.fails(401, "invalid_credentials", "challenge_id:expired") })
	once["challenge_id"] = decode[passkey.Prompt](c.askToSignIn()).ChallengeID
	c.finishSignIn(once).fails(401, "invalid_credentials", "credential:invalid")

	for name, spoil := range map[string]func(*passkey.Device){
		"another origin":  func(d *passkey.Device) { d.Origin = "https://localhost.example.com" },
		"another port":    func(d *passkey.Device) { d.Origin = "http://localhost:1" },
		"no verification": func(d *passkey.Device) { d.Options.UserNotVerified = true },
		"nobody present":  func(d *passkey.Device) { d.Options.UserNotPresent = true },
	} {
		t.Log(name)
		spoilt := *h.device
		spoil(&spoilt)
		c.finishSignIn(c.answerAt(&spoilt, sign, c.askToSignIn())).fails(401, "invalid_credentials", "credential:invalid")
		c.finishSignUp(c.answerAt(&spoilt, create, c.askToSignUp(newUser()))).fails(422, "invalid", "credential:invalid")
	}
	wrongKey, wrongOwner := *h.device, *h.device
	wrongKey.Key, wrongOwner.Options.UserHandle = other.device.Key, []byte(other.id)
	c.signInWith(holder{device: &wrongKey}).fails(401, "invalid_credentials", "credential:invalid")
	c.signInWith(holder{device: &wrongOwner}).fails(401, "invalid_credentials", "credential:unknown")
	for _, credential := range []string{"{}", "null", `"text"`, `{"id":"AA","rawId":"AA","type":"public-key","response":{}}`} {
		c.finishSignIn(fields{"challenge_id": decode[passkey.Prompt](c.askToSignIn()).ChallengeID, "credential": credential}).
			fails(401, "invalid_credentials", "credential:invalid")
	}

	// A challenge counts only for its own purpose and account, and expires.
	c.finishSignUp(c.answer(passkey.NewDevice(""), create, me.askToAdd(nil))).fails(422, "invalid", "challenge_id:expired")
	stranger.call("POST", "/me/passkeys", c.answer(passkey.NewDevice(""), create, me.askToAdd(nil))).fails(422, "invalid", "challenge_id:expired")
	key := stored.ChallengePrefix + "sign-in:" + stored.Digest(decode[passkey.Prompt](c.askToSignIn()).ChallengeID)
	equal(t, "a challenge's life", c.Redis.TTL(t.Context(), key).Val().Round(5*time.Minute), 15*time.Minute)
}

func unusualPasskeys(_ *testing.T, c client) {
	h, _ := c.registerHolder()
	for _, state := range []struct {
		counter          uint32
		eligible, synced bool
	}{{0, false, false}, {0, true, true}, {7, true, false}, {0, false, false}} {
		h.device.Counter, h.device.Options.BackupEligible, h.device.Options.BackupState = state.counter, state.eligible, state.synced
		c.signInWith(h).is(201)
	}
	h.device.Origin = allowedOrigin
	c.finishSignIn(c.answerAt(h.device, sign, c.askToSignIn())).is(201)

	h = longIDHolder()
	h.device.Key = virtualwebauthn.NewCredential(virtualwebauthn.KeyTypeRSA).Key
	me := c.within(c.finishSignUp(c.answer(h.device, create, c.askToSignUp(h.user))))
	c.signInWith(h).is(201)
	me.addPasskey(h.user)
	me.call("DELETE", h.passkeyPath(), nil).is(204)
}

// longIDHolder has the longest credential id that WebAuthn allows.
func longIDHolder() holder {
	h := newHolder()
	h.device.ID = bytes.Repeat([]byte(rand.Text()), 40)[:1023]
	return h
}

func passwordlessChanges(t *testing.T, c client) {
	h, stale := c.registerHolder()
	spare := stale.addPasskey(h.user)
	stale.ageSession()
	for _, refused := range []reply{
		stale.changeEmail("", newUser().email), stale.changePassword("", newPassword()), stale.deleteMe(newPassword()),
		stale.askToAdd(nil), stale.call("DELETE", spare.passkeyPath(), nil), stale.call("POST", "/me/totp", nil),
	} {
		refused.fails(403, "passkey_required")
	}
	stale.call("PUT", "/me/profile", fields{"bio": "No password."}).is(200)

	me, email := c.within(c.signInWith(h)), newUser().email
	me.call("PUT", "/me/email", fields{"email": email}).is(202)
	c.confirmEmail(c.link(email, "/verify")).is(204)
	equal(t, "email", me.me().Email, email)
	h.password = newPassword()
	me.call("PUT", "/me/password", fields{"new_password": h.password}).is(204)
	me.isTwoStep("true")
	me.askToAdd(fields{}).fails(422, "invalid", "password:required")
	me.call("DELETE", h.passkeyPath(), fields{"password": newPassword()}).fails(422, "invalid", "password:wrong")
	for _, each := range []holder{h, spare} {
		me.call("DELETE", each.passkeyPath(), fields{"password": h.password}).is(204)
	}
	c.session(h.user).isTwoStep("false")
}

func passkeyRemovedDuringSignIn(_ *testing.T, c client) {
	c = c.another(unchanged)
	h, me := c.registerHolder()
	me.addPasskey(h.user)
	answer := c.answer(h.device, sign, c.askToSignIn())
	wake := c.freeze(func() reply { return c.finishSignIn(answer) }, recordKey("sessions", h.name))
	me.call("DELETE", h.passkeyPath(), nil).is(204)
	wake().fails(401, "invalid_credentials", "credential:unknown")
}

func twoRemovalsAtOnce(_ *testing.T, c client) {
	instances := c.pair(briefLocks)
	first, slow := instances[0].registerHolder()
	second := slow.addPasskey(first.user)
	wake := slow.freeze(func() reply { return slow.call("DELETE", first.passkeyPath(), nil) }, recordKey("lock", first.name))
	instances[1].as(slow.token()).call("DELETE", second.passkeyPath(), nil).is(204)
	wake().fails(409, "last_way_in")
}

func passkeyLimits(_ *testing.T, c client) {
	h, me := c.registerHolder()
	late := c.answer(passkey.NewDevice(""), create, me.askToAdd(nil))
	for range accounts.MaxPasskeys - 1 {
		me.addPasskey(h.user)
	}
	me.askToAdd(nil).fails(409, "too_many_passkeys")
	me.call("POST", "/me/passkeys", late).fails(409, "too_many_passkeys")

	c = c.another(func(config *app.Config) {
		config.Limits.Challenges, config.Limits.SignUps, config.Limits.SignIns = perDay(3), perDay(1), perDay(1)
	})
	h, me = c.registerHolder()
	address := newAddress()
	c = c.from(address)
	c.askToSignUp(newUser()).is(200)
	c.askToSignUp(newUser()).isLimited()
	answer := c.answer(h.device, sign, c.askToSignIn())
	c.askToSignIn().isLimited()
	me.from(address).askToAdd(nil).isLimited()
	c.finishSignIn(answer).is(201)
	c.finishSignIn(answer).isLimited()

	keyed := c.from(newAddress()).with("Idempotency-Key", "key")
	answer = c.answer(passkey.NewDevice(""), create, keyed.askToSignUp(newUser()))
	keyed.finishSignUp(answer).is(201)
	keyed.finishSignUp(answer).is(201)
	keyed.finishSignUp(answer).isLimited()
}

func passkeysNeedAHostName(_ *testing.T, c client) {
	c = c.another(func(config *app.Config) { config.BaseURL = "http://127.0.0.1:8080" })
	c.askToSignIn().fails(404, "not_found")
	c.askToSignUp(newUser()).fails(404, "not_found")
	c.finishSignIn(fields{"challenge_id": "a", "credential": "{}"}).fails(404, "not_found")
}
