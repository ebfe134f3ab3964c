package stored

import (
	"context"
	"time"
)

// MailLife is how long a mail may wait in the outbox. It outlasts a weekend.
const MailLife = 72 * time.Hour

// Mail is one waiting mail. It holds no token: the sender makes one for each attempt.
type Mail struct {
	// ID sorts by time, which orders mails that fall due together.
	ID       string `json:"id"`
	Kind     string `json:"kind"`
	Language string `json:"language,omitzero"`
	// Chosen is set if the user chose the language, which the link then opens in.
	Chosen   bool   `json:"chosen,omitzero"`
	To       string `json:"to"`
	Username string `json:"username"`
	NewEmail string `json:"new_email,omitzero"`
	// Asked is when NewEmail was asked for, in Unix milliseconds.
	Asked int64 `json:"asked,omitzero"`
	// Resend makes the mail depend on NewEmail still being pending when it is queued.
	Resend bool `json:"resend,omitzero"`
	// Next is the address to go to once the link is used.
	Next string `json:"next,omitzero"`
	// DeleteAt is when the account expires unless its email is confirmed, in Unix seconds, or 0.
	DeleteAt int64 `json:"delete_at,omitzero"`
	// Queued is in Unix seconds.
	Queued int64 `json:"queued"`

	// HasLink is set if the mail's link works only while the account has the id,
	// stamp and address that it had at queueing.
	HasLink   bool   `json:"link,omitzero"`
	AccountID string `json:"account"`
	Stamp     string `json:"stamp"`
	EmailKey  string `json:"email"`

	// Owner is the account's canonical name, or "" if the account is gone. It is
	// looked up again each time that the mail is taken from the outbox.
	Owner string `json:"-"`
}

// Outbox is the queue of waiting mail, which all instances share. It is an
// interface so that the public package store need not export these methods.
type Outbox interface {
	// Add queues a mail that comes with no change to its account. Given nil, or a
	// mail whose account has changed, it queues nothing and takes the same time.
	Add(ctx context.Context, mail *Mail) error
	// Take returns the mail that has been due longest, or nil. No other sender
	// gets that mail, or one to the same address, until the lease ends.
	Take(ctx context.Context, lease time.Duration) (*Mail, error)
	// Renew starts a taken mail's lease again.
	Renew(ctx context.Context, mail Mail, lease time.Duration) error
	// NewToken makes the token for a mail's link. It returns "" if a change since
	// the queueing has cancelled the link.
	NewToken(ctx context.Context, mail Mail, life time.Duration) (string, error)
	// NewUndoToken makes the token of an [UndoLink].
	NewUndoToken(ctx context.Context, mail Mail, life time.Duration) (string, error)
	// Postpone puts a taken mail back. unsentToken, unless it is "", stops working.
	Postpone(ctx context.Context, mail Mail, by time.Duration, unsentToken string) error
	// Remove drops a mail that was sent or given up.
	Remove(ctx context.Context, mail Mail) error
	// Hasten makes every mail due now that would wait for longer than a lease.
	Hasten(ctx context.Context, lease time.Duration) error
	// Len counts the waiting mail.
	Len(ctx context.Context) (int64, error)
}
