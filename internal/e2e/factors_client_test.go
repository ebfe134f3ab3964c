package e2e

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"roster/internal/testenv"
	"roster/internal/testenv/passkey"
)

// holder is a user with a passkey.
type holder struct {
	user
	device *passkey.Device
}

func (h holder) passkeyPath() string {
	return "/me/passkeys/" + base64.RawURLEncoding.EncodeToString(h.device.ID)
}

// answer has a device answer the prompt in a reply, on this instance's pages.
func (c client) answer(device *passkey.Device, with func(*passkey.Device, passkey.Prompt) (passkey.Answer, error), prompt reply) fields {
	c.t.Helper()
	device.Origin = c.URL
	return c.answerAt(device, with, prompt)
}

func (c client) answerAt(device *passkey.Device, with func(*passkey.Device, passkey.Prompt) (passkey.Answer, error), prompt reply) fields {
	c.t.Helper()
	answer, err := with(device, decode[passkey.Prompt](prompt.is(200)))
	must(c.t, err)
	return fields{"challenge_id": answer.ChallengeID, "credential": string(answer.Credential)}
}

var create, sign = (*passkey.Device).Create, (*passkey.Device).Sign

func (c client) askToSignUp(u user) reply {
	return c.call("POST", "/accounts/passkey/options", fields{"username": u.name, "email": u.email})
}

func (c client) askToSignIn() reply { return c.call("POST", "/sessions/passkey/options", nil) }

func (c client) finishSignUp(answer fields) reply { return c.call("POST", "/accounts/passkey", answer) }

func (c client) finishSignIn(answer fields) reply { return c.call("POST", "/sessions/passkey", answer) }

func newHolder() holder {
	h := holder{newUser(), passkey.NewDevice("")}
	h.password = ""
	return h
}

// within returns a client with the session in a reply.
func (c client) within(signIn reply) client {
	c.t.Helper()
	token := decode[signedIn](signIn.is(201)).Token
	c.keepSecret(token)
	return c.as(token)
}

func (c client) registerHolder() (holder, client) {
	c.t.Helper()
	h := newHolder()
	me := c.within(c.finishSignUp(c.answer(h.device, create, c.askToSignUp(h.user))))
	h.id = me.me().ID
	return h, me
}

func (c client) signInWith(h holder) reply {
	c.t.Helper()
	return c.finishSignIn(c.answer(h.device, sign, c.askToSignIn()))
}

func (c client) askToAdd(given fields) reply { return c.call("POST", "/me/passkeys/options", given) }

func (c client) addPasskey(u user) holder {
	c.t.Helper()
	h := holder{u, passkey.NewDevice("")}
	c.call("POST", "/me/passkeys", c.answer(h.device, create, c.askToAdd(fields{"password": u.password}))).is(201)
	return h
}

type listedPasskey struct{ ID, Name string }

func (c client) passkeys() []listedPasskey {
	c.t.Helper()
	return decode[struct{ Passkeys []listedPasskey }](c.get("/me/passkeys").is(200)).Passkeys
}

// ageSession moves the session's passkey sign-in far into the past.
func (c client) ageSession() {
	c.t.Helper()
	key, id := recordKey("sessions", c.me().Username), c.currentSession().ID
	aged := regexp.MustCompile(`"passkey_used":\d+`).ReplaceAllString(c.Redis.HGet(c.t.Context(), key, id).Val(),
		fmt.Sprint(`"passkey_used":`, time.Now().Add(-10*time.Minute).Unix()))
	must(c.t, c.Redis.HSet(c.t.Context(), key, id, aged).Err())
}

func (c client) isTwoStep(want string) {
	c.t.Helper()
	c.callRoot("GET", "/auth/check", nil).is(200).has("X-Roster-Two-Step", want)
}

func (c client) beginCodes(u user) *testenv.AuthenticatorApp {
	c.t.Helper()
	secret := decode[struct{ Secret string }](c.call("POST", "/me/totp", fields{"password": u.password}).is(201)).Secret
	c.keepSecret(secret)
	return &testenv.AuthenticatorApp{Secret: secret}
}

func (c client) confirmCodes(code string) reply {
	return c.call("POST", "/me/totp/confirm", fields{"code": code})
}

func recoveryCodes(r reply) []string {
	r.t.Helper()
	return decode[struct {
		Codes []string `json:"recovery_codes"`
	}](r.is(200)).Codes
}

func (c client) turnOnCodes(u user) (app *testenv.AuthenticatorApp, recovery []string) {
	c.t.Helper()
	app = c.beginCodes(u)
	return app, recoveryCodes(c.confirmCodes(app.NextCode()))
}

func (c client) signInWithCode(u user, code string) reply {
	return c.call("POST", "/sessions", fields{"login": u.name, "password": u.password, "code": code})
}

func (r reply) needsCode() {
	r.t.Helper()
	r.fails(401, "code_required", "code:required")
}

func (r reply) isWrongCode() {
	r.t.Helper()
	r.fails(401, "invalid_code", "code:wrong")
}

// confirmed signs up a user, and confirms the address.
func (c client) confirmed() user {
	c.t.Helper()
	u := c.register()
	c.confirmEmail(c.link(u.email, "/verify")).is(204)
	return u
}

// toldOf checks an account's shown events, without "account.", and that its address
// has got mail with these subjects, in any order.
func (c client) toldOf(u user, events string, subjects ...string) {
	c.t.Helper()
	var types []string
	for _, row := range c.history(u.id) {
		types = append(types, strings.Fields(strings.TrimPrefix(row.Type, "account."))...)
	}
	equal(c.t, "events", strings.Join(types, " "), events)
	for len(subjects) > 0 {
		got := c.mailbox.Wait(c.t, u.email).Subject
		subjects = slices.DeleteFunc(subjects, func(want string) bool { return strings.Contains(got, want) })
	}
}
