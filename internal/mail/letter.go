// Package mail sends the mail that waits in the outbox, off the request's path.
package mail

import (
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"roster/internal/stored"
	"roster/models"
)

// Kind names a letter, and its templates in letters/.
type Kind string

// The letters that Roster sends.
const (
	Verify          Kind = "verify"
	Reset           Kind = "reset"
	ConfirmNewEmail Kind = "confirm_new_email"
	// EmailChangeAsked, EmailChanged and UndoEmailChange go to the old address.
	EmailChangeAsked Kind = "email_change_asked"
	EmailChanged     Kind = "email_changed"
	UndoEmailChange  Kind = "undo_email_change"
	PasswordChanged  Kind = "password_changed"
	AccountDeleted   Kind = "account_deleted"

	PasskeyAdded          Kind = "passkey_added"
	PasskeyRemoved        Kind = "passkey_removed"
	TOTPEnabled           Kind = "totp_enabled"
	TOTPDisabled          Kind = "totp_disabled"
	RecoveryCodeUsed      Kind = "recovery_code_used"
	RecoveryCodesReplaced Kind = "recovery_codes_replaced"
	// FactorsRemoved follows a reset or an undone email change that took factors away.
	FactorsRemoved Kind = "factors_removed"
	// FactorsReset follows an operator's removal of all factors.
	FactorsReset Kind = "factors_reset"
	Renamed      Kind = "renamed"
)

// UndoLife is how long the link of an UndoEmailChange works.
const UndoLife = 7 * 24 * time.Hour

// links has the kinds whose link carries a token. The others are notices.
var links = map[Kind]struct {
	path string
	life time.Duration
}{
	Verify:          {"/verify", 24 * time.Hour},
	ConfirmNewEmail: {"/verify", 24 * time.Hour},
	Reset:           {"/reset", time.Hour},
	UndoEmailChange: {"/reset", UndoLife},
}

// New returns a mail for the outbox, to the account's present address.
func New(kind Kind, account models.Account, language string) stored.Mail {
	_, hasToken := links[kind]
	return stored.Mail{
		ID: uuid.Must(uuid.NewV7()).String(), Kind: string(kind), Language: language, Queued: time.Now().Unix(),
		To: Recipient(models.Name{Typed: account.Email, Key: account.EmailKey}), Username: account.Username, Owner: account.UsernameKey,
		HasLink: hasToken && kind != UndoEmailChange, AccountID: account.ID, Stamp: account.Stamp, EmailKey: account.EmailKey,
	}
}

// Recipient spells an email for delivery. Mail servers ignore the case of ASCII
// letters, but may take any other difference for another mailbox. Mail then goes
// to the canonical form, which is the address that the account has claimed.
func Recipient(email models.Name) string {
	if local, _, _ := strings.Cut(email.Typed, "@"); utf8.RuneCountInString(local) < len(local) {
		return email.Key
	}
	return email.Typed
}

// Letter is what a template is given.
type Letter struct {
	Kind Kind
	// Language is "en" or "zh-CN". Any other gets English.
	Language     string
	To, Username string
	// Link carries a token, so it is never logged. In a notice, it is the /forgot page.
	Link string
	// NewEmail is for a confirmed old address.
	NewEmail string
	// ValidFor is the life of the link's token.
	ValidFor time.Duration
	// DeleteAt is when the account expires unless the link is used, or the zero time.
	DeleteAt time.Time
}
