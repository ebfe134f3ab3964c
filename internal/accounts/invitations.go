package accounts

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"roster/internal/admission"
	"roster/internal/stored"
	"roster/models"
)

// InvitationLife is how long an invitation works, unless its maker says otherwise.
const InvitationLife = 7 * 24 * time.Hour

// maxInvitationUses is far more than a site needs, and is a number that Lua keeps exact.
const maxInvitationUses = 1_000_000

var (
	errClosed     = failure(admission.CodeClosed, "This site takes no new accounts.")
	errNotInvited = &models.Error{
		Code: stored.CodeInviteRequired, Detail: "The invitation is for another email address.",
		Fields: []models.FieldError{{Field: "email", Reason: "email.not_invited"}},
	}
)

// Invite returns the token of a new invitation. typedEmail may be "", for anybody.
func (s *Service) Invite(ctx context.Context, typedEmail string, uses int, expires time.Time) (string, error) {
	invitation := stored.Invitation{Uses: uses, Expires: expires.UnixMilli()}
	if !invitation.Holds() || uses > maxInvitationUses {
		return "", failure(models.CodeInvalid, "An invitation needs from 1 to 1,000,000 uses, and must expire in the future.")
	}
	if typedEmail != "" {
		email, refusal := s.parseNewEmail(typedEmail)
		if refusal != nil {
			return "", models.Invalid(refusal)
		}
		invitation.Email = email.Typed
	}
	token := rand.Text()
	return token, s.store.AddInvitation(ctx, invitationID(token), invitation)
}

// invitationID ignores case, since a token may be typed from paper.
func invitationID(token string) string {
	return stored.Digest(strings.ToUpper(strings.TrimSpace(token)))
}

// Admit checks that the holder of a token, which may be "", can sign up now. It spends
// nothing. It fails with admission.CodeClosed or stored.CodeInviteRequired. While
// sign-up is open, it ignores the token, and the invitation is zero.
func (s *Service) Admit(ctx context.Context, token string) (stored.Invitation, error) {
	return s.admit(ctx, invitationID(token))
}

func (s *Service) admit(ctx context.Context, invitationID string) (stored.Invitation, error) {
	switch rules := s.config.Rules; {
	case rules.OpenToAll():
		return stored.Invitation{}, nil
	case rules.SignUps == admission.Closed:
		return stored.Invitation{}, errClosed
	}
	invitation, err := s.store.Invitation(ctx, invitationID)
	if err == nil && !invitation.Holds() {
		err = stored.ErrNoInvitation
	}
	return invitation, err
}

// admitSignUp returns the id of the invitation to spend, or "" if none is needed.
func (s *Service) admitSignUp(ctx context.Context, typed stored.SignUp) (string, error) {
	invitation, err := s.admit(ctx, typed.InvitationID)
	if err != nil || s.config.Rules.OpenToAll() {
		return "", err
	}
	invited, _ := models.ParseEmail(invitation.Email)
	if email, refusal := models.ParseEmail(typed.Email); invitation.Email != "" && refusal == nil && email.Key != invited.Key {
		return "", errNotInvited
	}
	return typed.InvitationID, nil
}
