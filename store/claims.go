package store

import (
	"context"
	"slices"

	"roster/internal/stored"
	"roster/models"
)

// Claims is what stands in the way of a sign-up.
type Claims struct {
	// Account has the name, or is nil.
	Account *models.Account
	// Receipt is what Create was given for that name, for 24 hours.
	Receipt string
	// EmailOwner is the canonical name of the account that has the email, or "".
	EmailOwner string
}

// Claims looks up a canonical name and email at one instant.
func (s *Store) Claims(ctx context.Context, name, email string) (Claims, error) {
	claims, _, err := s.ClaimsWith(ctx, name, email, nil)
	return claims, err
}

// ClaimsWith is [Store.Claims], and also returns the owners of some other claims.
func (s *Store) ClaimsWith(ctx context.Context, name, email string, others []stored.ClaimKey) (_ Claims, owners []string, _ error) {
	values, err := s.lookUp(ctx, append(slices.Clip(others), stored.EmailClaim.Of(email)), accountKey(name), stored.ReceiptPrefix+name)
	if err != nil {
		return Claims{}, nil, err
	}
	owners, values = values[:len(others)], values[len(others):]
	account, err := parseColumns(name, values[1])
	return Claims{EmailOwner: values[0], Account: account, Receipt: values[2]}, owners, err
}

var nameCheckScript = newScript("require_ready", "lib_claims", "name_check")

// CheckName says why a new account cannot have a canonical name, or returns "".
// lookAlikes is from [stored.LookAlikes].
func (s *Store) CheckName(ctx context.Context, name string, lookAlikes []stored.ClaimKey) (models.Reason, error) {
	args := append(make([]any, 0, 3+len(lookAlikes)), string(stored.NameClaim.Of(name)), string(stored.FormerClaim.Of(name)))
	for _, key := range lookAlikes {
		args = append(args, string(key))
	}
	reply, err := s.runRead(ctx, nameCheckScript, []string{stored.StateKey, stored.ClaimsKey, accountKey(name)}, args...)
	switch {
	case len(reply) == 0:
		return "", err
	case reply[0] == "taken":
		return models.UsernameTaken, nil
	}
	return stored.LookAlikeName, nil
}

// Owners returns each claim's owner, or "".
func (v view) Owners(ctx context.Context, claims ...stored.ClaimKey) ([]string, error) {
	return v.lookUp(ctx, claims)
}

// Holders returns, for each claim of an id or an email, the account that has it, or nil.
func (v view) Holders(ctx context.Context, claims ...stored.ClaimKey) ([]*stored.Account, error) {
	args := []any{v.wantsProof, stored.AccountPrefix}
	for _, claim := range claims {
		args = append(args, string(claim))
	}
	reply, err := v.run(ctx, v.readHolders, []string{stored.StateKey, stored.ClaimsKey}, args...)
	if err != nil {
		return nil, err
	}
	holders := make([]*stored.Account, len(claims))
	for i, claim := range claims {
		account, err := parseDocument(reply[2*i], reply[2*i+1])
		if err != nil {
			return nil, err
		}
		if account != nil && (claim == stored.IDClaim.Of(account.ID) || claim == stored.EmailClaim.Of(account.EmailKey)) {
			holders[i] = account
		}
	}
	return holders, nil
}

// EmailOwners returns, for each canonical email, its owner's canonical name or "".
func (v view) EmailOwners(ctx context.Context, emails ...string) ([]string, error) {
	return v.Owners(ctx, mapped(emails, stored.EmailClaim.Of)...)
}

// ScanClaims passes every claim to each, in pages. A claim may come twice.
func (v view) ScanClaims(ctx context.Context, each func([]stored.Claim) error) error {
	return v.matchClaims(ctx, "*", each)
}

// ScanEmails is ScanNames for the canonical emails that have an owner.
func (v view) ScanEmails(ctx context.Context, each func(emails []string) error) error {
	return v.matchClaims(ctx, stored.EmailClaim.Of("*"), func(claims []stored.Claim) error {
		return each(mapped(claims, func(claim stored.Claim) string {
			_, email := claim.Key.Split()
			return email
		}))
	})
}

func (v view) matchClaims(ctx context.Context, pattern stored.ClaimKey, each func([]stored.Claim) error) error {
	return v.scan(ctx, v.scanClaims, []string{stored.StateKey, stored.ClaimsKey}, string(pattern), func(pairs []string) error {
		var claims []stored.Claim
		for pair := range slices.Chunk(pairs, 2) {
			claims = append(claims, stored.ClaimKey(pair[0]).Claims(pair[1])...)
		}
		return each(claims)
	})
}
