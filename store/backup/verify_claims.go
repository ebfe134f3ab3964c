package backup

import (
	"context"
	"slices"

	"gorm.io/gorm"

	"roster/internal/stored"
)

// checkClaimCount comes first, because no other repair can be written while the count is wrong.
func (v verifier) checkClaimCount(ctx context.Context) error {
	state, err := v.record.State(ctx, stored.Progress{})
	if err != nil || !state.Ready || !state.Damaged {
		return err
	}
	return v.report("", "Redis does not have as many claims as it has counted", func() error { return v.Restore(ctx) })
}

// checkClaims finds the claims that lead to an account which does not have them.
func (v verifier) checkClaims(ctx context.Context) error {
	return v.record.ScanClaims(ctx, func(claims []stored.Claim) error {
		claims = slices.DeleteFunc(claims, func(claim stored.Claim) bool { return claim.Owner == stored.DeletedOwner })
		names, emails := make([]string, len(claims)), 0
		for i, claim := range claims {
			names[i] = claim.OwnerName()
			if kind, _ := claim.Key.Split(); kind == stored.EmailClaim {
				emails++
			}
		}
		defer v.Progress(emails)
		accounts, err := v.redis.Documents(ctx, names...)
		if err != nil {
			return err
		}
		for i, claim := range claims {
			if accounts[i] == nil || !slices.Contains(accounts[i].Claims(), claim) {
				if err := v.checkSuspectClaim(ctx, claim, accounts[i]); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// checkSuspectClaim is given a claim, and the account (or nil) that was read after it.
func (v verifier) checkSuspectClaim(ctx context.Context, claim stored.Claim, account *stored.Account) error {
	name := claim.OwnerName()
	if account == nil {
		// The claims of an account that Redis has lost keep its place until checkRows puts it back.
		rows, err := v.find(ctx, func(db *gorm.DB) *gorm.DB { return db.Where("username_key = ? AND NOT deleted", name) })
		if err != nil || slices.ContainsFunc(rows, func(row stored.Account) bool { return slices.Contains(row.Claims(), claim) }) {
			return err
		}
	}
	if stray, err := v.record.IsStrayClaim(ctx, claim); !stray {
		return err // it was changing
	}
	return v.report(name, "Redis keeps "+describe(claim.Key)+" for this name, but has no account that matches",
		func() error { return v.record.FreeStrayClaim(ctx, claim) })
}

// missingClaims returns, by the owner's name, one of the claims that Redis lacks.
func (v verifier) missingClaims(ctx context.Context, claims []stored.Claim) (map[string]stored.ClaimKey, error) {
	keys := make([]stored.ClaimKey, len(claims))
	for i, claim := range claims {
		keys[i] = claim.Key
	}
	owners, err := v.redis.Owners(ctx, keys...)
	missing := map[string]stored.ClaimKey{}
	for i, owner := range owners {
		if !claims[i].IsIn(owner) {
			missing[claims[i].OwnerName()] = claims[i].Key
		}
	}
	return missing, err
}

func describe(key stored.ClaimKey) string {
	kind, value := key.Split()
	if kind == stored.EmailClaim {
		return value
	}
	if kind == stored.FormerClaim {
		return "the former name " + value
	}
	if kind.Shared() {
		return "the look-alike entry " + string(key)
	}
	return "the " + string(kind) + " " + value
}
