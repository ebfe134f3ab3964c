package e2e

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"roster/internal/admission"
	"roster/internal/app"
	"roster/internal/apptest"
)

const adminSecret = "the-help-desk-s-secret-of-32-characters"

func (c client) admin() client { return c.as(adminSecret) }

func (c client) patch(id string, change fields) reply {
	return c.admin().call("PATCH", "/admin/accounts/"+id, change)
}

type managed struct {
	account
	Disabled, Admin bool
	Passkeys        int
}

func (c client) managed(id string) managed {
	c.t.Helper()
	return decode[managed](c.admin().get("/admin/accounts/" + id).is(200))
}

type found struct {
	Accounts     []managed
	Next, Backup string
}

func (c client) search(text, more string) reply {
	return c.admin().get("/admin/accounts?q=" + url.QueryEscape(text) + more)
}

func (r reply) finds(names ...string) found {
	r.t.Helper()
	page := decode[found](r.is(200))
	var got []string
	for _, account := range page.Accounts {
		got = append(got, account.Username)
	}
	if !slices.Equal(got, names) {
		r.t.Fatalf("%s\nwant %v", r, names)
	}
	return page
}

func (c client) handOver(id string) string {
	c.t.Helper()
	link := decode[struct{ URL string }](c.admin().call("POST", "/admin/accounts/"+id+"/reset-links", nil).is(201)).URL
	token, isOurs := strings.CutPrefix(link, c.URL+"/reset?token=")
	equal(c.t, "the link leads to the reset page", isOurs, true)
	c.keepSecret(token)
	return token
}

func findingPeople(t *testing.T, c client) {
	tag := newUser().name
	var users []user
	for _, u := range []user{{name: "test_1", email: "100%"}, {name: "testa1", email: "100x"}, {name: "Tëst", email: "Zoe"}} {
		u.name, u.email, u.password = tag+u.name, tag+u.email+"@example.com", newPassword()
		u.id = decode[account](c.signUp(u).is(201)).ID
		users = append(users, u)
	}
	a, b, newest := users[0], users[1], users[2]
	c.search(tag, "").finds(newest.name, b.name, a.name)
	c.search(tag+"test_", "").finds(a.name)
	c.search(tag+"100%", "").finds(a.name)
	c.search(" "+strings.ToUpper(tag)+"TE\u0308", "").finds(newest.name)
	c.search(strings.ToUpper(newest.email), "").finds(newest.name)
	c.search(b.id, "").finds(b.name)
	c.search(tag+"' OR '1'='1", "").finds()

	first := c.search(tag, "&limit=2").finds(newest.name, b.name)
	equal(t, "after the last page", c.search(tag, "&limit=2&cursor="+first.Next).finds(a.name).Next, "")
	all := decode[found](c.search("", "&limit=1000").is(200)).Accounts
	equal(t, "newest first", len(all) >= 3 && slices.IsSortedFunc(all, func(x, y managed) int { return y.CreatedAt.Compare(x.CreatedAt) }), true)

	renamed := newUser().name
	c.patch(b.id, fields{"username": renamed}).is(200)
	c.search(b.name, "").finds(renamed)
	c.admin().call("DELETE", "/admin/accounts/"+a.id, nil).is(204)
	c.search(tag, "").finds(newest.name, renamed)
	c.admin().get("/admin/accounts/"+a.id).fails(404, "not_found")

	for _, bad := range []string{"&limit=0", "&limit=1001", "&limit=ten", "&cursor=x", "&cursor=1_%C3%A9", "&cursor=1_%FF", "&cursor=999999999999999999_a", "%FF", strings.Repeat("x", 600)} {
		c.admin().get("/admin/accounts?q="+tag+bad).fails(400, "malformed_request")
	}
}

func lostMailbox(t *testing.T, c client) {
	u, typo, email, password := c.confirmed(), newUser().email, newUser().email, newPassword()
	me := c.session(u)
	me.changeEmail(u.password, typo).is(202)
	c.confirmEmail(c.link(typo, "/verify")).is(204)
	undo := c.link(u.email, "/reset")
	_, recovery := me.turnOnCodes(u)

	equal(t, "confirmed", decode[managed](c.patch(u.id, fields{"email": email}).is(200)).EmailVerified, false)
	c.confirmReset(undo, password).fails(422, "invalid_token")
	verification, token := c.link(email, "/verify"), c.handOver(u.id)
	c.confirmEmail(token).fails(422, "invalid_token")
	c.confirmReset(token, password).is(204)
	c.confirmReset(token, newPassword()).fails(422, "invalid_token")
	c.confirmEmail(verification).fails(422, "invalid_token")
	equal(t, "confirmed by a link that no mail carried", c.managed(u.id).EmailVerified, false)
	me.isSignedOut()

	u.password = password
	c.signIn(u.name, password).needsCode()
	me = c.within(c.signInWithCode(u, recovery[0]))
	c.admin().call("DELETE", "/admin/accounts/"+u.id+"/factors", fields{"reason": "Lost the phone"}).is(204)
	me.isSignedOut()
	me = c.session(u)
	c.admin().call("DELETE", "/admin/accounts/"+u.id+"/sessions", nil).is(204)
	me.isSignedOut()
	u.email = email
	c.toldOf(u, "created email_verified email_changed totp_enabled email_changed reset_link_created password_changed recovery_code_used factors_reset signed_out",
		"passkeys and codes were removed")

	h, _ := c.registerHolder()
	c.confirmReset(c.handOver(h.id), newPassword()).is(204)
	equal(t, "passkeys of an account that never confirmed an address", c.managed(h.id).Passkeys, 1)
}

func operatorChanges(t *testing.T, c client) {
	u, other, name := c.register(), c.register(), newUser().name
	c.patch(u.id, fields{"username": strings.ToUpper(other.name)}).isTaken()
	c.patch(u.id, fields{"username": name, "disabled": "true", "email": other.email}).fails(409, "email_taken", "email:taken")
	c.patch(u.id, fields{"username": "root", "email": "nobody"}).fails(422, "invalid", "username:reserved", "email:invalid_format")
	c.patch(u.id, fields{"disabled": "true", "reason": strings.Repeat("x", 501)}).fails(422, "invalid", "reason:too_long")
	c.patch(u.id, fields{"disabled": "true", "admin": "true"}).fails(422, "invalid", "admin:needs_factor")
	c.patch(u.id, fields{"disable": "true"}).fails(400, "malformed_request")
	wrongType := decode[problem](c.patch(u.id, fields{"disabled": `"yes"`}).is(400))
	equal(t, "detail", wrongType.Detail, `"disabled" must be true or false, not a JSON string.`)
	c.patch(u.name, fields{"disabled": "true"}).fails(404, "not_found")
	c.toldOf(u, "created")

	for range 2 {
		changed := decode[managed](c.patch(u.id, fields{"username": name, "email": "x" + u.email, "email_verified": "true", "disabled": "true"}).is(200))
		equal(t, "the account", fmt.Sprint(changed.Username, changed.Email, changed.EmailVerified, changed.Disabled), fmt.Sprint(name, "x"+u.email, true, true))
	}
	c.admin().call("POST", "/admin/accounts/"+u.id+"/reset-links", nil).fails(403, "account_disabled")
	c.patch(u.id, fields{"email_verified": "false", "disabled": "false"}).is(200)
	c.toldOf(u, "created disabled renamed email_changed enabled email_unverified", "email address was changed")
}

func undoneDeletion(t *testing.T, c client) {
	u, other := c.register(), c.register()
	before := c.session(u)
	before.call("PUT", "/me/profile", fields{"bio": "Keeps bees."}).is(200)
	row := c.ExportedLine(t, u.id)
	revive := func(id, row string) reply {
		return c.admin().call("POST", "/admin/accounts/"+id+"/revival", fields{"row": row, "reason": "By mistake"})
	}
	before.deleteMe(u.password).is(204)
	for _, bad := range []string{"", "{", row + row, row[:len(row)/2], strings.Replace(row, `"format":2`, `"format":99`, 1)} {
		revive(u.id, bad).fails(422, "invalid", "row:invalid")
	}
	revive("unused", strings.Replace(row, u.id, "unused", 1)).fails(404, "not_found")
	revive(other.id, row).fails(422, "invalid", "row:other_account")
	revive(u.id, strings.Replace(row, u.email, other.email, 1)).fails(409, "email_taken", "row:email_taken")
	revive(u.id, strings.Replace(row, u.name, other.name, 1)).fails(409, "username_taken", "row:username_taken")

	for range 2 {
		equal(t, "the account", decode[managed](revive(u.id, row).is(200)).Username, u.name)
	}
	before.isSignedOut()
	equal(t, "the id", c.session(u).me().ID, u.id)
	equal(t, "the profile", decode[struct{ Bio string }](c.get("/profiles/"+u.name).is(200)).Bio, "Keeps bees.")
	c.toldOf(u, "created deleted created")
	last := c.feed("account=" + u.id).Events[2].Data
	equal(t, "the event", fmt.Sprint(last.Actor, " ", last.Reason, " ", last.Email), "helpdesk By mistake "+u.email)
}

func disabledDuringSignIn(_ *testing.T, c client) {
	u := c.register()
	wake := c.freeze(func() reply { return c.signIn(u.name, u.password) }, recordKey("sessions", u.name), `"stamp"`)
	c.patch(u.id, fields{"disabled": "true"}).is(200)
	wake().fails(403, "account_disabled")
}

func promotion(t *testing.T, c client) {
	u := c.register()
	byPassword := c.session(u)
	h := byPassword.addPasskey(u)
	begun := c.answer(newHolder().device, create, byPassword.askToAdd(fields{"password": u.password}))
	equal(t, "promoted", decode[managed](c.patch(u.id, fields{"admin": "true"}).is(200)).Admin, true)

	// With a stolen password, each of these would lead to a session that opens the console.
	byPassword.call("POST", "/me/passkeys", begun).fails(403, "passkey_required")
	byPassword.askToAdd(fields{"password": u.password}).fails(403, "passkey_required")
	byPassword.call("POST", "/me/totp", fields{"password": u.password}).fails(403, "passkey_required")
	byPassword.call("DELETE", h.passkeyPath(), fields{"password": u.password}).fails(403, "passkey_required")

	u.password = newPassword()
	c.confirmReset(c.resetLink(u.email), u.password).is(204)
	byPasskey := c.within(c.signInWith(h))
	byPasskey.call("DELETE", h.passkeyPath(), fields{"password": u.password}).is(204)
	equal(t, "promoted with no factor", c.managed(u.id).Admin, false)

	c = c.another(func(config *app.Config) { config.Admission.ExpireUnverified = "1000h" })
	h, me := c.registerHolder()
	session, err := c.Accounts.Authenticate(t.Context(), me.token())
	must(t, err)
	for _, promoted := range []bool{false, true} {
		c.patch(h.id, fields{"admin": fmt.Sprint(promoted)}).is(200)
		expiry, err := c.Accounts.Expiry(t.Context(), session)
		must(t, err)
		equal(t, "it never expires", expiry.IsZero(), promoted)
	}
}

func adminInvitations(t *testing.T, c client) {
	c.admin().call("POST", "/admin/invites", nil).is(201)
	c = c.another(func(config *app.Config) { config.Admission.SignUps = admission.ByInvitation })
	invite := func(terms fields) reply { return c.admin().call("POST", "/admin/invites", terms) }
	made := decode[struct{ Token, URL string }](invite(fields{"uses": "2", "expires_at": time.Now().Add(time.Hour).Format(time.RFC3339)}).is(201))
	equal(t, "the link", made.URL, c.URL+"/signup?invite="+made.Token)
	for _, status := range []int{201, 201, 403} {
		u := newUser()
		c.call("POST", "/accounts", fields{"username": u.name, "email": u.email, "password": u.password, "invite": made.Token}).is(status)
	}
	invite(fields{"uses": "0"}).fails(422, "invalid")
	invite(fields{"expires_at": "2020-01-01T00:00:00Z"}).fails(422, "invalid")
	invite(fields{"expires_at": "tomorrow"}).fails(400, "malformed_request")
}

func personalData(t *testing.T, c client) {
	home, office := newAddress(), newAddress()
	u, name, pending := c.from(home).register(), newUser().name, newUser().email
	me := c.from(home).session(u)
	me.call("PUT", "/me/profile", fields{"bio": "Keeps bees."}).is(200)
	me.addPasskey(u)
	app, recovery := me.turnOnCodes(u)
	me.changeEmail(u.password, pending).is(202)
	c.from(office).patch(u.id, fields{"username": name, "reason": "Asked by phone"}).is(200)

	own := string(me.get("/me/export").is(200).body)
	equal(t, "the operator's copy", string(c.admin().get("/admin/accounts/"+u.id+"/export").is(200).body), own)
	for _, held := range []string{u.id, u.name, name, u.email, pending, home, "Keeps bees.", `"passkey"`, "authenticator_app", "account.created", "Asked by phone"} {
		equal(t, "it has "+held, strings.Contains(own, held), true)
	}
	account, err := c.Accounts.Identify(t.Context(), name)
	must(t, err)
	for _, secret := range []string{"argon2", account.Stamp, app.Secret, recovery[0], account.Details.TOTP.Recovery[0], "sealed", me.token(), office, "helpdesk"} {
		equal(t, "it has "+secret, strings.Contains(own, secret), false)
	}
}

// adminRoutesRefuse goes through every route of the admin API and of the console.
func adminRoutesRefuse(t *testing.T, c client) {
	c = c.another(unchanged)
	target, promoted := c.register(), c.register()
	oneStep := c.session(promoted)
	// Somebody with a stolen password signs in with a passkey of their own, and removes it again.
	planted := oneStep.addPasskey(promoted)
	stranger := c.within(c.signInWith(planted))
	stranger.call("DELETE", planted.passkeyPath(), fields{"password": promoted.password}).is(204)
	twoStep := c.within(c.signInWith(oneStep.addPasskey(promoted)))
	c.patch(promoted.id, fields{"admin": "true"}).is(200)
	_, ordinary := c.registerHolder()
	cookie := func(session client) client { return c.with("Cookie", "roster_session="+session.token()) }
	withoutTokens := c.another(func(config *app.Config) { config.AdminTokens = nil }).admin()

	nowhere := c.page("GET", "/nowhere")
	equal(t, "with a second step", cookie(twoStep).page("GET", "/console/accounts/"+target.id).status, 200)
	checked := 0
	for _, route := range c.routes() {
		path := strings.NewReplacer(":id", target.id, ":action", "delete").Replace(route.Path)
		switch {
		case route.Method == "HEAD":
		case strings.HasPrefix(path, "/api/v1/admin"):
			checked++
			for _, refused := range []client{c, c.as(adminSecret + "x"), ordinary, oneStep, twoStep, cookie(twoStep), c.with("Cookie", "roster_session="+adminSecret)} {
				refused.send(route.Method, path, nil).fails(401, "unauthenticated")
			}
			withoutTokens.send(route.Method, path, nil).fails(404, "not_found")
		case strings.HasPrefix(path, "/console"):
			checked++
			for _, refused := range []client{c, c.admin(), twoStep, cookie(ordinary), cookie(oneStep), cookie(stranger), c.with("Origin", "https://elsewhere.example")} {
				for _, method := range []string{route.Method, "PUT"} {
					got := refused.page(method, path)
					equal(t, method+" "+path, got.status, 404)
					equal(t, "Allow", got.header.Get("Allow"), "")
					equal(t, "the page of an address that does not exist", heading(got), heading(nowhere))
				}
			}
		}
	}
	equal(t, "routes", checked, 21)
	equal(t, "a form from another origin", cookie(twoStep).with("Origin", "https://elsewhere.example").page("POST", "/console/accounts/"+target.id+"/delete").status, 403)
	equal(t, "the operator's own account", cookie(twoStep).page("POST", "/console/accounts/"+promoted.id+"/reset-link").status, 404)
	stranger.askToAdd(fields{"password": promoted.password}).fails(403, "passkey_required")
	c.toldOf(target, "created")

	c.patch(promoted.id, fields{"admin": "false"}).is(200)
	equal(t, "after the demotion", cookie(twoStep).page("GET", "/console").status, 404)
}

func heading(page reply) string {
	_, main, _ := strings.Cut(string(page.body), "<main")
	main, _, _ = strings.Cut(main, "</main>")
	return main
}

func TestSearchWithoutTheBackup(t *testing.T) {
	t.Parallel()
	config, link := apptest.BehindProxy(t, apptest.Real(t))
	c := start(t, config)
	old, gone, renamed := c.register(), c.register(), newUser().name
	c.search("user", "").finds(gone.name, old.name)

	// While another instance holds the control row, nothing reaches the backup.
	blocker := c.DB.Begin()
	must(t, blocker.Exec("SELECT * FROM control FOR UPDATE").Error)
	fresh := c.register()
	c.patch(old.id, fields{"username": renamed}).is(200)
	c.admin().call("DELETE", "/admin/accounts/"+gone.id, nil).is(204)
	equal(t, "backup", c.search("user", "").finds(renamed).Backup, "behind")
	must(t, blocker.Rollback().Error)

	link.Cut()
	for _, whole := range []string{fresh.name, fresh.email, fresh.id} {
		equal(t, "backup", c.search(whole, "").finds(fresh.name).Backup, "down")
	}
	c.search("user", "").fails(503, "unavailable")
	c.search("", "").fails(503, "unavailable")
	c.admin().get("/admin/events").fails(503, "unavailable")
	c.patch(fresh.id, fields{"disabled": "true"}).is(200)
	equal(t, "disabled", c.managed(fresh.id).Disabled, true)
	link.Heal()
}
