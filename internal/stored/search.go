package stored

import (
	"cmp"
	"slices"
	"time"
)

// Listed is an account's place in a listing, which has the newest first.
type Listed struct {
	ID        string
	CreatedAt time.Time
}

// Compare is negative if l comes before other in a listing.
func (l Listed) Compare(other Listed) int {
	return cmp.Or(other.CreatedAt.Compare(l.CreatedAt), cmp.Compare(other.ID, l.ID))
}

// Search asks for a page of a listing.
type Search struct {
	// Prefix starts the canonical name or email, or is "".
	Prefix string
	// Since and After may be zero.
	Since time.Time
	After Listed
	Limit int
}

// Page returns the first of the accounts that the search's dates allow, each once, in order.
func (s Search) Page(accounts []Listed) []Listed {
	accounts = slices.DeleteFunc(accounts, func(l Listed) bool {
		return !s.Since.IsZero() && l.CreatedAt.Before(s.Since) || s.After.ID != "" && l.Compare(s.After) <= 0
	})
	slices.SortFunc(accounts, Listed.Compare)
	accounts = slices.CompactFunc(accounts, func(a, b Listed) bool { return a.ID == b.ID })
	return accounts[:min(len(accounts), s.Limit)]
}
