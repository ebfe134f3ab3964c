package e2e

import (
	"net"
	"strings"
	"testing"

	"roster/internal/app"
	"roster/internal/apptest"
	"roster/internal/testenv"
)

// Instances share their outbox, so each of these tests has stores of its own.

// behindMailLink starts a site whose way to the mail server can be cut.
func behindMailLink(t *testing.T) (client, *testenv.TCPProxy) {
	config, mailbox := apptest.Real(t), testenv.SMTP(t)
	link := testenv.Proxy(t, strings.TrimPrefix(mailbox.URL(), "smtp://"))
	config.SMTP, config.MailFrom = "smtp://"+link.Addr(), "roster@example.com"
	return launch(t, config, mailbox), link
}

func (c client) awaitEmptyOutbox() {
	c.t.Helper()
	testenv.Eventually(c.t, "the outbox is empty", func() bool {
		waiting, err := c.Store.Outbox().Len(c.t.Context())
		return err == nil && waiting == 0
	})
}

func TestSilentMailServerHoldsUpNoRequest(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer silent.Close()
	config := apptest.Embedded(t)
	config.SMTP, config.MailFrom = "smtp://"+silent.Addr().String(), "roster@example.com"
	c := launch(t, config, nil)
	c.askReset(c.register().email).is(202)
}

func TestLateMailNeverCarriesALiveLinkToAFormerAddress(t *testing.T) {
	t.Parallel()
	c, link := behindMailLink(t)
	u, next := c.register(), newUser().email
	c.link(u.email, "/verify")
	c.session(u).changeEmail(u.password, next).is(202)
	confirmation := c.link(next, "/verify")
	c.awaitEmptyOutbox()

	link.Cut()
	c.askReset(u.email).is(202)
	c.confirmEmail(confirmation).is(204)
	link.Heal()

	c.awaitEmptyOutbox()
	equal(t, "mail to the former address", c.mailbox.Wait(t, u.email).Subject, "Your email address was changed")
	equal(t, "other mail", c.mailbox.Unread(), 0)
}

func TestAnotherInstanceSendsWhatOneCouldNot(t *testing.T) {
	t.Parallel()
	first, link := behindMailLink(t)
	link.Cut()
	u := first.register()
	first.Stop()

	second := first.another(func(config *app.Config) { config.SMTP = first.mailbox.URL() })
	second.confirmEmail(second.link(u.email, "/verify")).is(204)
}

func TestUnconfirmedChangesSendTheirMailWithoutMySQL(t *testing.T) {
	t.Parallel()
	// With no replica to confirm a write, that level waits for MySQL too.
	for _, durability := range []string{"backup", "replica"} {
		t.Run(durability, func(t *testing.T) { unconfirmedChangesSendTheirMail(t, durability) })
	}
}

func unconfirmedChangesSendTheirMail(t *testing.T, durability string) {
	config, toMySQL := apptest.BehindProxy(t, apptest.Real(t))
	config.Durability = durability
	c := start(t, config)
	u, next, email := c.register(), newPassword(), newUser().email
	me := c.session(u)

	toMySQL.Cut()
	defer toMySQL.Heal()
	me.changePassword(u.password, next).fails(503, "unavailable")
	c.awaitNotice(u.email, "Your password was changed")
	me.changeEmail(next, email).is(202)
	c.confirmEmail(c.link(email, "/verify")).fails(503, "unavailable")
	c.awaitNotice(u.email, "Your email address was changed")
}
