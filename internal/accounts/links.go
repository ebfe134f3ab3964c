package accounts

import (
	"context"
	"slices"
	"strings"

	"roster/internal/mail"
	"roster/internal/stored"
	"roster/models"
	"roster/store"
)

// openLink checks a link without spending it. One that was sent before a change
// of address no longer counts.
func (s *Service) openLink(ctx context.Context, token string, kinds ...mail.Kind) (store.Grant, permit, error) {
	link, account, err := s.redeem(ctx, store.Links, strings.TrimSpace(token))
	if err != nil {
		return store.Grant{}, permit{}, err
	}
	holds := func(current models.Account) error {
		if link.Stamp != current.Stamp || link.EmailKey != current.EmailKey {
			return stored.ErrDeadLink
		}
		return nil
	}
	if account == nil || !slices.Contains(kinds, mail.Kind(link.Purpose)) {
		return store.Grant{}, permit{}, stored.ErrDeadLink
	}
	if err := holds(*account); err != nil {
		return store.Grant{}, permit{}, err
	}
	// The commit script checks that the link has not been spent meanwhile.
	return link, permit{*account, stored.ErrDeadLink, func(_ context.Context, current stored.Account) error { return holds(current.Account) }}, nil
}

// redeem looks a token up. The account is nil if the token allows nothing.
func (s *Service) redeem(ctx context.Context, kind store.GrantKind, token string) (store.Grant, *models.Account, error) {
	name, wellFormed := stored.TokenOwner(token)
	if !wellFormed {
		return store.Grant{}, nil, nil
	}
	return s.store.Grant(ctx, kind, name, stored.Digest(token))
}

// EndedLink says what became of a link that no longer works.
func (s *Service) EndedLink(ctx context.Context, token string) (stored.EndedLink, error) {
	token = strings.TrimSpace(token)
	ended, err := s.links.Ended(ctx, token)
	if err != nil || ended.End != "" {
		return ended, err
	}
	// An undo link's key outlives it, but does not say whether this link or an earlier one was used.
	undo, err := s.links.Undo(ctx, token)
	if undo.AccountID == "" {
		return ended, err
	}
	return stored.EndedLink{AccountID: undo.AccountID, Purpose: string(mail.UndoEmailChange)}, nil
}
