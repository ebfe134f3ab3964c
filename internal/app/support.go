package app

import (
	"fmt"
	"time"

	"roster/internal/desk"
	"roster/internal/webhooks"
	"roster/store/backup"
)

// support is the parsed form of the flags for the support desk and the site's apps.
type support struct {
	renameEvery time.Duration
	adminTokens desk.Tokens
	receiver    *webhooks.Receiver // nil without --webhook-url
}

func (c Config) parseSupport() (s support, err error) {
	if c.RenameEvery != "off" {
		if s.renameEvery, err = time.ParseDuration(c.RenameEvery); err != nil || s.renameEvery < 0 {
			return s, fmt.Errorf("--rename-every must be off, or a time such as 720h for 30 days, and is %q", c.RenameEvery)
		}
		s.renameEvery = max(s.renameEvery, time.Nanosecond) // 0s allows it at any time
	}
	if s.adminTokens, err = desk.ParseTokens(c.AdminTokens); err != nil {
		return s, err
	}
	s.receiver, err = webhooks.NewReceiver(c.WebhookURL, c.WebhookSecrets)
	return s, err
}

// newDesk reads the backup through the profiles' connections, so that no number of
// searches can hold up write-behind.
func (a *App) newDesk() *desk.Desk {
	reader := backup.New(a.DB, a.Store, a.log)
	return &desk.Desk{
		Accounts: a.Accounts, Profiles: a.Profiles, Store: a.Store, Backup: reader,
		Webhooks: &webhooks.Ledger{DB: a.DB, Feed: reader.Feed}, BaseURL: a.BaseURL(),
	}
}

func (a *App) startWebhooks() {
	if a.support.receiver != nil {
		a.startWorker(webhooks.NewSender(a.Desk.Webhooks, a.support.receiver, a.log).Run)
	}
}
