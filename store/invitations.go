package store

import (
	"cmp"
	"context"
	"time"

	"roster/internal/stored"
)

var (
	addInvitationScript    = newScript("require_ready", "invitation_add")
	listInvitationsScript  = newScript("require_ready", "invitation_list")
	removeInvitationScript = newScript("require_ready", "invitation_remove")
)

func invitationKeys(id string) []string {
	return []string{stored.StateKey, stored.InvitationPrefix + id, stored.InvitationsKey}
}

// AddInvitation stores an invitation until it expires. Only a commit spends it.
func (s *Store) AddInvitation(ctx context.Context, id string, invitation stored.Invitation) error {
	life := max(1, invitation.Expires-time.Now().UnixMilli())
	_, err := s.run(ctx, addInvitationScript, invitationKeys(id), stored.Encode(invitation), life, id)
	return err
}

// Invitation returns the zero value for an id that has none.
func (s *Store) Invitation(ctx context.Context, id string) (stored.Invitation, error) {
	return readJSON[stored.Invitation](ctx, s, stored.InvitationPrefix+id)
}

// Invitations lists those that hold, among the thousand that expire last.
func (s *Store) Invitations(ctx context.Context) ([]stored.Invitation, error) {
	ids, err := s.run(ctx, listInvitationsScript, []string{stored.StateKey, stored.InvitationsKey}, pageSize)
	if err != nil {
		return nil, err
	}
	texts, err := s.lookUp(ctx, nil, mapped(ids, func(id string) string { return stored.InvitationPrefix + id })...)
	var holding []stored.Invitation
	for i, text := range texts {
		invitation, err := decodeJSON[stored.Invitation](stored.InvitationPrefix+ids[i], cmp.Or(text, "{}"))
		if err != nil {
			return nil, err
		}
		if invitation.ID = ids[i]; invitation.Holds() {
			holding = append(holding, invitation)
		}
	}
	return holding, err
}

// RemoveInvitation ends the invitation with that ID, if it exists.
func (s *Store) RemoveInvitation(ctx context.Context, invitation stored.Invitation) error {
	return s.endGrants(ctx, removeInvitationScript, invitationKeys(invitation.ID), invitation.ID)
}
