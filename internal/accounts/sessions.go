package accounts

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"roster/internal/limits"
	"roster/models"
	"roster/store"
)

const (
	sessionLife       = 30 * 24 * time.Hour
	maxUserAgentBytes = 200
)

var errUnauthenticated = failure(models.CodeUnauthenticated, "Sign in first. The session is missing, has expired or was ended.")

// SignedIn is a session, with its account as of the same instant.
type SignedIn struct {
	Token     string
	ExpiresAt time.Time
	Account   models.Account
}

// StartSession signs in the owner of an account who has just set its password.
func (s *Service) StartSession(ctx context.Context, caller Caller, account models.Account) (SignedIn, error) {
	if err := s.limits.Trust(ctx, guessSubject(account), limits.Network(caller.Address)); err != nil {
		return SignedIn{}, err
	}
	return s.startSession(ctx, caller, account)
}

func (s *Service) startSession(ctx context.Context, caller Caller, account models.Account) (SignedIn, error) {
	grant := store.Grant{UserAgent: strings.ToValidUTF8(caller.UserAgent[:min(len(caller.UserAgent), maxUserAgentBytes)], "")}
	if caller.Address.IsValid() {
		grant.Address = caller.Address.String()
	}
	token, expires, err := s.issue(ctx, store.Sessions, account, grant, sessionLife)
	if err != nil {
		return SignedIn{}, err
	}
	if token == "" { // the password changed while it was being checked
		return SignedIn{}, errCredentials
	}
	return SignedIn{Token: token, ExpiresAt: expires, Account: account}, nil
}

// Authenticate fails with CodeUnauthenticated or CodeUnavailable.
func (s *Service) Authenticate(ctx context.Context, token string) (SignedIn, error) {
	grant, account, err := s.redeem(ctx, store.Sessions, token)
	if err != nil {
		return SignedIn{}, err
	}
	if account == nil {
		return SignedIn{}, errUnauthenticated
	}
	return SignedIn{Token: token, ExpiresAt: time.Unix(grant.Expires, 0).UTC(), Account: *account}, nil
}

// Sessions lists an account's sessions, newest first.
func (s *Service) Sessions(ctx context.Context, me SignedIn) ([]models.Session, error) {
	grants, err := s.store.Grants(ctx, store.Sessions, me.Account)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(grants, func(a, b store.Grant) int { return cmp.Or(cmp.Compare(b.Created, a.Created), cmp.Compare(a.ID, b.ID)) })
	current := digest(me.Token)
	sessions := make([]models.Session, len(grants))
	for i, grant := range grants {
		sessions[i] = models.Session{
			ID: grant.ID, Current: grant.ID == current, UserAgent: grant.UserAgent, Address: grant.Address,
			CreatedAt: time.Unix(grant.Created, 0).UTC(), ExpiresAt: time.Unix(grant.Expires, 0).UTC(),
		}
	}
	return sessions, nil
}

// EndSession ends one of the account's own sessions, or fails with CodeNotFound.
func (s *Service) EndSession(ctx context.Context, me SignedIn, id string) error {
	_, owner, err := s.store.Grant(ctx, store.Sessions, me.Account.UsernameKey, id)
	if err != nil {
		return err
	}
	if owner == nil || owner.ID != me.Account.ID {
		return failure(models.CodeNotFound, "There is no such session.")
	}
	return s.store.RemoveGrant(ctx, store.Sessions, me.Account.UsernameKey, id)
}

// SignOut ends the caller's session.
func (s *Service) SignOut(ctx context.Context, me SignedIn) error {
	return s.store.RemoveGrant(ctx, store.Sessions, me.Account.UsernameKey, digest(me.Token))
}
