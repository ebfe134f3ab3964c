package stored

import (
	"slices"
	"strings"

	"roster/models"
)

// ClaimKind is a kind of value that only one account may have, unless it is [ClaimKind.Shared].
type ClaimKind string

// The kinds of claim.
const (
	EmailClaim ClaimKind = "email"
	IDClaim    ClaimKind = "id"
	NameClaim  ClaimKind = "name"
)

// DeletedOwner owns the id of a deleted account, so that the id is never used
// again. No username has parentheses.
const DeletedOwner = "(deleted)"

// ClaimKey is a field of the hash at [ClaimsKey], such as "email:ann@example.com".
type ClaimKey string

// Of returns the key of an id, or of a canonical name or email.
func (k ClaimKind) Of(value string) ClaimKey { return ClaimKey(string(k) + ":" + value) }

// Split is the inverse of [ClaimKind.Of].
func (k ClaimKey) Split() (ClaimKind, string) {
	kind, value, _ := strings.Cut(string(k), ":")
	return ClaimKind(kind), value
}

// Claim says who has a unique value.
type Claim struct {
	Key ClaimKey
	// Owner is the account's canonical name. In a name's own claim it is the id.
	Owner string
}

// IsIn reports whether the claim is part of what its field holds. The owners of a
// shared claim are separated by spaces.
func (c Claim) IsIn(field string) bool { return slices.Contains(c.Key.Claims(field), c) }

// Claims reads what the key's field holds.
func (k ClaimKey) Claims(field string) (claims []Claim) {
	if kind, _ := k.Split(); !kind.Shared() {
		return []Claim{{k, field}}
	}
	for owner := range strings.FieldsSeq(field) {
		claims = append(claims, Claim{k, owner})
	}
	return claims
}

// IsAnothers reports whether what the key's field holds stands in the way of the account
// with the canonical name own, which is "" for a new one.
func (k ClaimKey) IsAnothers(own, field string) bool {
	if kind, _ := k.Split(); kind == FormerClaim {
		return HeldFor(field) != "" && HeldFor(field) != own
	}
	return field != "" && slices.ContainsFunc(k.Claims(field), func(claim Claim) bool { return claim.OwnerName() != own })
}

// OwnerName returns the canonical name of the account that the claim leads to.
func (c Claim) OwnerName() string {
	if kind, name := c.Key.Split(); kind == NameClaim {
		return name
	}
	name, _, _ := strings.Cut(c.Owner, ":") // see FormerClaim
	return name
}

// Claims lists all that is unique about an account. Commits, restores and verify
// all take it from here. A commit reports the first conflict in this order.
func (a Account) Claims() []Claim {
	if a.Deleted {
		return []Claim{{IDClaim.Of(a.ID), DeletedOwner}}
	}
	claims := append([]Claim{
		{EmailClaim.Of(a.EmailKey), a.UsernameKey},
		{IDClaim.Of(a.ID), a.UsernameKey},
		{NameClaim.Of(a.UsernameKey), a.ID},
	}, LookAlikeClaims(models.Name{Typed: a.Username, Key: a.UsernameKey})...)
	for _, former := range a.Details.FormerNames {
		claims = append(claims, former.claim(a.UsernameKey))
	}
	return claims
}

// Moves is what some changes do to the claims. The scripts first give up, and then take.
type Moves struct {
	// GiveUp has the owner that each claim had. One that has passed to another owner stays.
	GiveUp map[ClaimKey]string `json:"give_up,omitzero"`
	// Take is key, owner, key, owner and so on, as HSET wants it.
	Take []string `json:"take"`
	// Leave and Join are for shared claims, and have the form of Take.
	Leave []string `json:"leave,omitzero"`
	Join  []string `json:"join,omitzero"`
}

// Replace adds the moves for after taking the place of before, which may be nil.
func (m *Moves) Replace(before *Account, after Account) {
	wanted := after.Claims()
	if before != nil {
		for _, claim := range before.Claims() {
			switch {
			case slices.Contains(wanted, claim):
			case before.ID == after.ID:
				m.Release(claim) // the id is among those that are wanted
			default:
				m.End(claim)
			}
		}
	}
	for _, claim := range wanted {
		m.Begin(claim)
	}
}

// Begin adds the move that makes a claim.
func (m *Moves) Begin(claim Claim) {
	if kind, _ := claim.Key.Split(); kind.Shared() {
		m.Join = append(m.Join, string(claim.Key), claim.Owner)
	} else {
		m.Take = append(m.Take, string(claim.Key), claim.Owner)
	}
}

// End adds the move that ends a claim. An id stays claimed for ever.
func (m *Moves) End(claim Claim) {
	m.Release(claim)
	if kind, _ := claim.Key.Split(); kind == IDClaim {
		m.Take = append(m.Take, string(claim.Key), DeletedOwner)
	}
}

// Release is End for an account that goes on, and so claims its id again.
func (m *Moves) Release(claim Claim) {
	if kind, _ := claim.Key.Split(); kind.Shared() {
		m.Leave = append(m.Leave, string(claim.Key), claim.Owner)
		return
	}
	if m.GiveUp == nil {
		m.GiveUp = map[ClaimKey]string{}
	}
	m.GiveUp[claim.Key] = claim.Owner
}
