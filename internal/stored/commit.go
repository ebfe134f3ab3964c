package stored

import (
	"time"

	"roster/models"
)

// LookAlikeName is what is wrong with a name that looks like another account's.
const LookAlikeName models.Reason = "username.look_alike"

// LookAlikeConflict refuses such a name.
func LookAlikeConflict() *models.Error {
	field := models.FieldError{Field: "username", Reason: LookAlikeName}
	return &models.Error{Code: models.CodeUsernameTaken, Detail: field.Detail(), Fields: []models.FieldError{field}}
}

// Commit is one change to one account, with all that is saved in the same step.
type Commit struct {
	// Before is the account as read under its lock, or nil for a new one.
	Before *Account
	// After is what it becomes. A new stamp ends all its sessions and links, and a
	// new email ends all its links.
	After Account
	Event Event
	Mail  []Mail

	// FormerLock is needed if After has another canonical name than Before. It is the
	// value of the lock on Before's name.
	FormerLock string

	// IsSignUp makes the commit fail if another account's name looks like After's, or
	// if any account has had its id.
	IsSignUp bool
	// SpendLink is the id of a link that must exist, and that the change uses up.
	SpendLink string
	// SpendInvitation is the id of an invitation that must hold, and that loses one use.
	SpendInvitation string
	// EndSessions ends all sessions without a new stamp, so that the links in mail still work.
	EndSessions bool
	// EndPasskeySessions ends those that began with the passkey of this id.
	EndPasskeySessions string
	// KeepSession is the id of a session that outlives both of those, and a new stamp.
	KeepSession string
	// Receipt is kept for 24 hours, to recognise a sign-up that is sent again.
	Receipt string
}

// EventType says what a change did.
type EventType string

// The types of event.
const (
	// Hidden is for a write that changes nothing that anyone can see: a replay, a
	// hash upgrade or a repair. It has a row in the backup, and is never shown.
	Hidden EventType = ""

	Created         EventType = "account.created"
	EmailVerified   EventType = "account.email_verified"
	EmailChanged    EventType = "account.email_changed"
	PasswordChanged EventType = "account.password_changed"
	Disabled        EventType = "account.disabled"
	Enabled         EventType = "account.enabled"
	Deleted         EventType = "account.deleted"
	Renamed         EventType = "account.renamed"

	EmailUnverified  EventType = "account.email_unverified"
	SignedOut        EventType = "account.signed_out"
	FactorsReset     EventType = "account.factors_reset"
	ResetLinkCreated EventType = "account.reset_link_created"
	Promoted         EventType = "account.promoted"
	Demoted          EventType = "account.demoted"

	PasskeyAdded          EventType = "account.passkey_added"
	PasskeyRenamed        EventType = "account.passkey_renamed"
	PasskeyRemoved        EventType = "account.passkey_removed"
	TOTPEnabled           EventType = "account.totp_enabled"
	TOTPDisabled          EventType = "account.totp_disabled"
	RecoveryCodeUsed      EventType = "account.recovery_code_used"
	RecoveryCodesReplaced EventType = "account.recovery_codes_replaced"

	// Updated is a change by store.Update, whose caller does not say what it did.
	Updated EventType = "account.updated"
)

// Actor says who made a change. It is never a username, which a deletion would have to erase.
type Actor string

// The actors.
const (
	ByUser     Actor = "user"
	ByOperator Actor = "operator"
	ByImport   Actor = "import"
	// ByRoster is Roster's own upkeep, such as a hash upgrade.
	ByRoster Actor = "roster"
	// ByProgram is a Go program that calls package store itself.
	ByProgram Actor = "program"
)

// ConsoleActor, followed by an account's id, is that account at the console.
const ConsoleActor = "console:"

// Event describes a change. It never holds a secret.
type Event struct {
	// ID is random, and is chosen by the commit.
	ID    string    `json:"id"`
	Type  EventType `json:"type,omitzero"`
	Actor Actor     `json:"actor,omitzero"`
	// Address is the client's IP address, if the change came in a request.
	Address string `json:"address,omitzero"`
	Particulars
}

// Particulars is what an event says besides the account's new state.
type Particulars struct {
	PreviousUsername string `json:"previous_username,omitzero"`
	PreviousEmail    string `json:"previous_email,omitzero"`
	// RemovedFactors is set if a reset or an undone email change took factors away.
	RemovedFactors bool `json:"removed_factors,omitzero"`
	// Reason is an operator's.
	Reason string `json:"reason,omitzero"`
	Terms
}

// ImportMode says what an import may do.
type ImportMode struct {
	DryRun bool `json:"dry_run,omitzero"`
	// Revive allows the id of a deleted account.
	Revive bool `json:"revive,omitzero"`
	// By has the actor, the address and the reason of the events. Zero stands for [ByImport].
	By Event `json:"-"`
}

// Terms are the documents that a sign-up form linked to.
type Terms struct {
	TermsURL   string `json:"terms_url,omitzero"`
	PrivacyURL string `json:"privacy_url,omitzero"`
}

// Entry is one change, as the change stream holds it.
type Entry struct {
	// Account is as the change left it.
	Account
	// Event is zero in an entry of format 1.
	Event Event
	// At is by Redis's clock.
	At time.Time
}

// Position returns the change's place in the history.
func (e Entry) Position() Position { return Position{e.Version, e.Event.ID} }
