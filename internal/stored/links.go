package stored

import (
	"context"

	"roster/models"
)

// LinkEnd says how a link stopped working before its time.
type LinkEnd string

// The ends. lib_grants.lua writes them.
const (
	LinkUsed      LinkEnd = "used"
	LinkCancelled LinkEnd = "cancelled"
)

// EndedLink is what is remembered of a link. It is zero for one that has expired or never existed.
type EndedLink struct {
	// End is "" for an undo link.
	End                LinkEnd
	AccountID, Purpose string
	// Email is the address that the link was mailed to.
	Email string
}

// UndoLink leads from a token to one of an account's [FormerEmail]s. It has a key
// of its own, because it must outlive all that ends the account's other links.
type UndoLink struct {
	AccountID     string `json:"account"`
	FormerEmailID string `json:"former"`
}

// MailLinks is what Redis knows of links, besides whether one holds. Like
// [Outbox], it is an interface so that package store need not export it.
type MailLinks interface {
	// PendingEmail returns the address that an account has asked for, and has a
	// working or waiting link to, or "". asked is as in [Mail].
	PendingEmail(ctx context.Context, account models.Account) (email string, asked int64, err error)
	// CancelPendingEmail ends those links.
	CancelPendingEmail(ctx context.Context, account models.Account) error
	// Ended says what became of a token's link.
	Ended(ctx context.Context, token string) (EndedLink, error)
	// Undo returns a token's link, which is zero if it has none.
	Undo(ctx context.Context, token string) (UndoLink, error)
}
