package store

import (
	"context"

	"roster/models"
)

var (
	freeEmailScript = newScript("require_ready", "repair_email")
	recountScript   = newScript("require_ready", "repair_count")
)

// FreeStrayEmail removes a canonical email's key if it names owner, and owner's
// account does not have that email.
func (s *Store) FreeStrayEmail(ctx context.Context, email, owner string) error {
	_, err := s.run(ctx, freeEmailScript, []string{stateKey, emailKey(email), accountKey(owner)}, email, owner)
	return err
}

// Recount sets the number of accounts, unless there has been a write since last.
func (s *Store) Recount(ctx context.Context, last models.Version, accounts int64) error {
	_, err := s.run(ctx, recountScript, []string{stateKey}, last.String(), accounts)
	return err
}
