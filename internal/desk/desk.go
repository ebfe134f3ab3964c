// Package desk answers a support desk's questions: who is this, what happened to
// them, and is all well. The commands, the admin API and the console share it. The
// changes that they make are in accounts.Operator.
package desk

import (
	"context"
	"time"
	"unicode/utf8"

	"roster/internal/accounts"
	"roster/internal/profiles"
	"roster/internal/stored"
	"roster/internal/webhooks"
	"roster/models"
	"roster/store"
	"roster/store/backup"
)

// Desk reads both stores.
type Desk struct {
	Accounts *accounts.Service
	Profiles *profiles.Service
	Store    *store.Store
	Backup   *backup.Backup
	Webhooks *webhooks.Ledger
	// BaseURL starts the links that an operator hands over.
	BaseURL string
}

// ResetURL is the link for a token from [accounts.Operator.NewResetToken].
func (d *Desk) ResetURL(token string) string { return d.BaseURL + "/reset?token=" + token }

// InvitationURL is the link for a token from [accounts.Service.Invite].
func (d *Desk) InvitationURL(token string) string { return d.BaseURL + "/signup?invite=" + token }

// Account is what an operator sees of one. It has no secret.
type Account struct {
	ID            string    `json:"id"`
	Username      string    `json:"username"`
	Email         string    `json:"email"`
	EmailVerified bool      `json:"email_verified"`
	Disabled      bool      `json:"disabled"`
	HasPassword   bool      `json:"has_password"`
	CreatedAt     time.Time `json:"created_at"`
	Admin         bool      `json:"admin"`
	Passkeys      int       `json:"passkeys"`
	HasTOTP       bool      `json:"has_totp"`
}

// Describe leaves the secrets out.
func Describe(a stored.Account) Account {
	return Account{
		a.ID, a.Username, a.Email, a.EmailVerified, a.Disabled, a.PasswordHash != "", a.CreatedAt.UTC(),
		a.Details.Admin, len(a.Details.Passkeys), a.Details.TOTP != nil,
	}
}

// catchUpWithin bounds the wait for the backup, before a read that can go on without the newest changes.
const catchUpWithin = time.Second

// catchUp lets a read see a change that was made just before it. It reports whether it could.
func (d *Desk) catchUp(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, catchUpWithin)
	defer cancel()
	now, err := d.Store.State(ctx, stored.Progress{})
	return err == nil && (now.Backlog == 0 || d.Backup.Drain(ctx, now.Last) == nil)
}

func malformed(detail string) error {
	return &models.Error{Code: models.CodeMalformedRequest, Detail: detail}
}

var errBadCursor = malformed("That is not a cursor from an earlier answer.")

// MaxLimit is the most accounts or events in a page.
const MaxLimit = 1000

func checkLimit(limit int) error {
	if limit < 1 || limit > MaxLimit {
		return malformed("The limit must be a number from 1 to 1000.")
	}
	return nil
}

// isASCII is false for a text that MySQL would refuse to compare with an id.
func isASCII(text string) bool {
	return utf8.ValidString(text) && utf8.RuneCountInString(text) == len(text)
}
