package store

import (
	"context"
	"time"

	"roster/internal/stored"
)

var addInvitationScript = newScript("require_ready", "invitation_add")

// AddInvitation stores an invitation until it expires. Only a commit spends it.
func (s *Store) AddInvitation(ctx context.Context, id string, invitation stored.Invitation) error {
	life := max(1, invitation.Expires-time.Now().UnixMilli())
	_, err := s.run(ctx, addInvitationScript, []string{stored.StateKey, stored.InvitationPrefix + id}, stored.Encode(invitation), life)
	return err
}

// Invitation returns the zero value for an id that has none.
func (s *Store) Invitation(ctx context.Context, id string) (stored.Invitation, error) {
	return readJSON[stored.Invitation](ctx, s, stored.InvitationPrefix+id)
}
