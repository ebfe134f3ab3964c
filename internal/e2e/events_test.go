package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"roster/internal/app"
	"roster/internal/apptest"
	"roster/internal/testenv"
)

type event struct {
	ID, Type, Actor, Address, Data string
	OccurredAt                     time.Time
}

// history returns all of an account's rows in the events table, oldest first.
func (c client) history(accountID string) (rows []event) {
	c.t.Helper()
	must(c.t, c.Accounts.Settle(c.t.Context()))
	must(c.t, c.DB.Table("events").Where("account_id = ?", accountID).Order("version_epoch, version_counter").Find(&rows).Error)
	return rows
}

func events(t *testing.T, c client) {
	address, began := newAddress(), time.Now().Add(-time.Minute)
	c = c.with("X-Forwarded-For", address)
	u, newEmail := newUser(), newUser().email
	first := u
	for range 2 { // the second is a replay
		u.id = decode[account](c.with("Idempotency-Key", "key").signUp(u).is(201)).ID
	}
	c.confirmEmail(c.link(u.email, "/verify")).is(204)
	me, next := c.session(u), newPassword()
	me.changePassword(u.password, next).is(204)
	me.changeEmail(next, newEmail).is(202)
	c.confirmEmail(c.link(newEmail, "/verify")).is(204)
	u.password = newPassword()
	c.confirmReset(c.resetLink(newEmail), u.password).is(204)
	for _, disabled := range []bool{true, true, false, false} {
		must(t, c.SetDisabled(t.Context(), "id:"+u.id, disabled))
	}

	var got []string
	ids, rows := map[string]bool{}, c.history(u.id)
	for _, row := range rows {
		got, ids[row.ID] = append(got, strings.TrimSpace(row.Type+" "+row.Actor+" "+row.Address)), true
		equal(t, "the time is recent", row.OccurredAt.After(began) && time.Since(row.OccurredAt) > -time.Minute, true)
	}
	byUser := "user " + address
	equal(t, "events", strings.Join(got, "\n"), strings.Join([]string{
		"account.created " + byUser, byUser, "account.email_verified " + byUser, "account.password_changed " + byUser,
		"account.email_changed " + byUser, "account.password_changed " + byUser,
		"account.disabled operator", "operator", "account.enabled operator", "operator",
	}, "\n"))
	equal(t, "different ids", len(ids), len(rows))
	equal(t, "data of the email change", rows[4].Data,
		fmt.Sprintf(`{"username":%q,"email":%q,"email_verified":true,"disabled":false,"admin":false,"previous_email":%q}`, u.name, newEmail, first.email))

	c.session(u).deleteMe(u.password).is(204)
	left := c.history(u.id)
	equal(t, "rows after the deletion", len(left), len(rows)+1)
	equal(t, "last event", left[len(rows)].Type, "account.deleted")
	for _, personal := range []string{u.name, first.email, newEmail, address} {
		equal(t, "the events still hold "+personal, strings.Contains(fmt.Sprint(left), personal), false)
	}
}

func TestHashUpgradeIsNotShown(t *testing.T) {
	t.Parallel()
	c := start(t, apptest.Real(t))
	u := c.register()
	c.another(func(config *app.Config) { config.Argon2Time++ }).session(u)

	rows := c.history(u.id)
	equal(t, "rows", len(rows), 2)
	equal(t, "the upgrade's row", rows[1].Type+rows[1].Actor+rows[1].Data, "roster")
}

func TestOldEventsGo(t *testing.T) {
	t.Parallel()
	config := apptest.Real(t)
	config.KeepEvents = time.Second
	c := start(t, config)
	u := c.register()
	testenv.Eventually(t, "the event is deleted", func() bool { return len(c.history(u.id)) == 0 })
	c.session(u)
}
