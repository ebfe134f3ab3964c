package store

import (
	"cmp"
	"context"

	"roster/internal/stored"
	"roster/models"
)

var (
	cancelEmailScript = newScript("require_ready", "lib_grants", "links_cancel_email")
	addUndoScript     = newScript("require_ready", "links_add_undo")
)

// MailLinks returns what Redis knows of the links in mail.
func (s *Store) MailLinks() stored.MailLinks { return mailLinks{s} }

type mailLinks struct{ store *Store }

func (m mailLinks) PendingEmail(ctx context.Context, account models.Account) (email string, asked int64, err error) {
	links, err := m.store.allGrants(ctx, Links, account.UsernameKey)
	for _, link := range links {
		if link.NewEmail != "" && link.holdsFor(&account) && link.EmailKey == account.EmailKey && (email == "" || link.Asked < asked) {
			email, asked = link.NewEmail, link.Asked
		}
	}
	return email, asked, err
}

func (m mailLinks) CancelPendingEmail(ctx context.Context, account models.Account) error {
	return m.store.endGrants(ctx, cancelEmailScript, grantKeys(Links, account.UsernameKey))
}

func (m mailLinks) Ended(ctx context.Context, token string) (stored.EndedLink, error) {
	name, wellFormed := stored.TokenOwner(token)
	if !wellFormed {
		return stored.EndedLink{}, nil
	}
	digest := stored.Digest(token)
	links, err := m.store.allGrants(ctx, Links, name, digest, string(stored.LinkUsed)+":"+digest, string(stored.LinkCancelled)+":"+digest)
	for _, link := range links {
		if end, id := link.end(); id == digest {
			email := cmp.Or(link.NewEmail, link.EmailKey)
			return stored.EndedLink{End: end, AccountID: link.AccountID, Purpose: link.Purpose, Email: email}, nil
		}
	}
	return stored.EndedLink{}, err
}

func (m mailLinks) Undo(ctx context.Context, token string) (stored.UndoLink, error) {
	return readJSON[stored.UndoLink](ctx, m.store, undoKey(token))
}

func undoKey(token string) string { return stored.UndoPrefix + stored.Digest(token) }
