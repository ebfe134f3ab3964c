package e2e

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"roster/internal/accounts"
	"roster/internal/app"
	"roster/internal/apptest"
	"roster/internal/totp"
	"roster/internal/transfer"
	"roster/store/backup"
)

func (c client) export(format transfer.Format) (file string, warnings []string) {
	c.t.Helper()
	var out strings.Builder
	warn := func(text string) { warnings = append(warnings, text) }
	must(c.t, transfer.Exporter{Accounts: c.Accounts, Profiles: c.Profiles, Format: format, Warn: warn}.Run(c.t.Context(), &out))
	return out.String(), warnings
}

func TestFactorsArePartOfTheRecord(t *testing.T) {
	t.Parallel()
	config := apptest.Real(t)
	config.Durability = "backup"
	c := start(t, config)
	_, warnings := c.export(transfer.CSV)
	equal(t, "warnings about an export with no factors", len(warnings), 0)

	// This is the largest account that passkeys can make.
	h := longIDHolder()
	me := c.within(c.finishSignUp(c.answer(h.device, create, c.askToSignUp(h.user))))
	for range accounts.MaxPasskeys - 1 {
		answer := c.answer(longIDHolder().device, create, me.askToAdd(nil))
		answer["name"] = strings.Repeat("🔑", 64)
		me.call("POST", "/me/passkeys", answer).is(201)
	}
	h.password = newPassword()
	me.changePassword("", h.password).is(204)
	app, recovery := me.turnOnCodes(h.user)
	c.signInWithCode(h.user, recovery[0]).is(201)
	file, warnings := c.export(transfer.JSONLines)
	equal(t, "warnings about JSON Lines", len(warnings), 0)

	code := app.NextCode()
	stillWork := func(c client) {
		t.Helper()
		c.signInWith(h).is(201)
		c.signIn(h.name, h.password).needsCode()
		c.signInWithCode(h.user, recovery[0]).isWrongCode()
		c.signInWithCode(h.user, recovery[1]).is(201)
	}
	must(t, c.Redis.FlushAll(t.Context()).Err())
	must(t, c.AwaitReady(t.Context()))
	stillWork(c)

	elsewhere := apptest.Embedded(t)
	elsewhere.SecretKeys = config.SecretKeys
	moved := start(t, elsewhere)
	importer := transfer.Importer{Accounts: moved.Accounts, Profiles: moved.Profiles, Format: transfer.JSONLines, Note: func(string) {}, Refused: func(int, error) {}}
	for _, member := range []string{`"id":`, `"format":`} {
		summary, err := importer.Run(t.Context(), strings.NewReader(strings.Replace(file, member, `"was":`, 1)))
		must(t, err)
		equal(t, "rows refused without "+member, summary.Refused, 1)
	}
	_, err := importer.Run(t.Context(), strings.NewReader(file))
	must(t, err)
	stillWork(moved)
	moved.signInWithCode(h.user, code).is(201)

	_, warnings = c.export(transfer.CSV)
	equal(t, "the CSV export warns", len(warnings) == 1 && strings.Contains(warnings[0], "1 account"), true)

	must(t, c.DB.Exec(`UPDATE accounts SET details = REPLACE(details, '"key":"p', '"key":"q')`).Error)
	var differences []backup.Difference
	must(t, c.Backup.Verify(t.Context(), backup.Verification{Report: func(d backup.Difference) { differences = append(differences, d) }, Progress: func(int) {}}))
	equal(t, "differences after a public key was changed in the backup", len(differences), 1)
}

func TestCodesWhileTheBackupIsDown(t *testing.T) {
	t.Parallel()
	config, link := apptest.BehindProxy(t, apptest.Real(t))
	config.Durability = "backup"
	c := start(t, config)
	u := c.register()
	me := c.session(u)
	h := me.addPasskey(u)
	app, recovery := me.turnOnCodes(u)
	link.Cut()
	c.signInWith(h).is(201)
	c.signInWithCode(u, app.NextCode()).is(201)
	// A session for a code whose spending could still be lost would let that code work twice.
	c.signInWithCode(u, recovery[0]).fails(503, "unavailable")
	equal(t, "codes left after the refusal", me.codes().Left, 10)
}

func TestSecretKeys(t *testing.T) {
	t.Parallel()
	c := start(t, apptest.Real(t))
	withKeys := func(keys ...string) client { return c.another(func(config *app.Config) { config.SecretKeys = keys }) }
	older, newer := c.config.SecretKeys[0], totp.NewKey()
	c.keepSecret(older)
	u := c.register()
	phone, recovery := c.session(u).turnOnCodes(u)
	code := phone.NextCode()

	for i, lacking := range []client{withKeys(), withKeys(newer)} {
		lacking.signIn(u.name, u.password).needsCode()
		for range 6 { // in all, more than the limit on wrong codes
			lacking.signInWithCode(u, code).fails(503, "unavailable")
		}
		lacking.signInWithCode(u, recovery[i]).is(201)
		lacking.Stop()
		equal(t, "the log explains", strings.Contains(lacking.log.String(), "no key opens the authenticator secret"), true)
	}
	keyless := withKeys()
	keyless.session(keyless.register()).call("POST", "/me/totp", fields{"password": u.password}).fails(503, "unavailable")
	keyless.Stop()
	equal(t, "the log says how to make a key", strings.Contains(keyless.log.String(), "openssl rand -base64 32"), true)

	withKeys(newer, older).signInWithCode(u, code).is(201)
	withKeys(newer).signInWithCode(u, code).isWrongCode() // it was spent, and the secret has moved to the newer key
}

func TestTheEmbeddedKeyStaysInTheDataFolder(t *testing.T) {
	t.Parallel()
	config := apptest.Embedded(t)
	c := start(t, config)
	u := c.register()
	phone, _ := c.session(u).turnOnCodes(u)
	c.Stop()

	path := filepath.Join(config.DataDir, "secret.key")
	key, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, nil, 0o600))
	_, err = app.Open(t.Context(), config, slog.New(slog.DiscardHandler))
	equal(t, "an empty file stops the start", err != nil && strings.Contains(err.Error(), "secret.key holds no key"), true)

	// This is how Notepad saves it. A key from the flag does not hide it.
	must(t, os.WriteFile(path, []byte("\ufeff"+strings.TrimSpace(string(key))+"\r\n"), 0o600))
	config.SecretKeys = []string{totp.NewKey()}
	start(t, config).signInWithCode(u, phone.NextCode()).is(201)
}
