package accounts

import (
	"context"
	"slices"
	"strings"

	"roster/internal/input"
	"roster/internal/stored"
	"roster/models"
	"roster/store"
)

// obstacles is what stands in the way of a sign-up.
type obstacles struct {
	store.Claims
	// held is set if the name is kept for an account that gave it up.
	held, lookAlike bool
}

func (s *Service) obstaclesTo(ctx context.Context, request signUp) (obstacles, error) {
	return s.obstaclesFor(ctx, "", request.username.Key, request.email.Key, request.lookAlikes)
}

// obstaclesFor leaves out what belongs to the account with the canonical name own, if any.
func (s *Service) obstaclesFor(ctx context.Context, own, name, email string, lookAlikes []stored.ClaimKey) (obstacles, error) {
	claims, owners, err := s.store.ClaimsWith(ctx, name, email, append(slices.Clip(lookAlikes), stored.FormerClaim.Of(name)))
	if err != nil {
		return obstacles{}, err
	}
	found := obstacles{Claims: claims, held: stored.FormerClaim.Of(name).IsAnothers(own, owners[len(lookAlikes)])}
	if name == own {
		found.Account, found.held = nil, false
	}
	for i, key := range lookAlikes {
		found.lookAlike = found.lookAlike || key.IsAnothers(own, owners[i])
	}
	return found, nil
}

func (o obstacles) nameConflict() *models.Error {
	switch {
	case o.Account != nil || o.held:
		return models.UsernameConflict()
	case o.lookAlike:
		return stored.LookAlikeConflict()
	}
	return nil
}

func (o obstacles) conflict() error {
	if refusal := o.nameConflict(); refusal != nil {
		if o.EmailOwner != "" {
			refusal.Fields = append(refusal.Fields, models.EmailConflict().Fields...)
		}
		return refusal
	}
	if o.EmailOwner != "" {
		return models.EmailConflict()
	}
	return nil
}

// Availability says whether a name could be registered now.
type Availability struct {
	// Username is as typed, trimmed.
	Username string
	// Refusal is nil if the name is available.
	Refusal *models.FieldError
}

// CheckUsername fails only with CodeRateLimited or CodeUnavailable.
func (s *Service) CheckUsername(ctx context.Context, caller Caller, typed string) (Availability, error) {
	if err := s.limitAddress(ctx, caller, "names", s.limits.NameChecks); err != nil {
		return Availability{}, err
	}
	username, refusal := input.Username(typed)
	if refusal == nil {
		reason, err := s.store.CheckName(ctx, username.Key, stored.LookAlikes(username))
		if err != nil {
			return Availability{}, err
		}
		if reason != "" {
			refusal = &models.FieldError{Field: "username", Reason: reason}
		}
	}
	return Availability{Username: strings.TrimSpace(typed), Refusal: refusal}, nil
}
