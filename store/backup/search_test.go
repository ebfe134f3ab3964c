package backup

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"roster/internal/stored"
)

// TestSearchPagesThroughEveryMatch has prefixes that are common and rare, and old and
// new, among more accounts than a search tries first. Many share their time.
func TestSearchPagesThroughEveryMatch(t *testing.T) {
	t.Parallel()
	onEachStack(t, func(r rig) {
		accounts := make([]stored.Account, newestToTry+300)
		for i := range accounts {
			accounts[i].Account = newAccount(fmt.Sprintf("n%04d", i), fmt.Sprintf("n%04d@example.com", i*7%len(accounts)))
			accounts[i].CreatedAt = time.UnixMilli(1_700_000_000_000 + int64(i/50)*250).UTC()
			accounts[i].Deleted = i%100 == 0
		}
		r.check(save(r.db, accounts))
		for _, prefix := range []string{"", "n", "n00", "n22", "n0007", "n0007@", "o"} {
			var got, want []stored.Listed
			for _, a := range accounts {
				if !a.Deleted && (strings.HasPrefix(a.UsernameKey, prefix) || strings.HasPrefix(a.EmailKey, prefix)) {
					want = append(want, stored.Listed{ID: a.ID, CreatedAt: a.CreatedAt})
				}
			}
			slices.SortFunc(want, stored.Listed.Compare)
			for search := (stored.Search{Prefix: prefix, Limit: 10 + len(want)/6}); ; search.After = got[len(got)-1] {
				page := must(r.Search(r.Context(), search))
				if got = append(got, page...); len(page) < search.Limit {
					break
				}
			}
			if !slices.EqualFunc(got, want, func(a, b stored.Listed) bool { return a.Compare(b) == 0 }) {
				r.Errorf("%q: found %d accounts, want %d in order", prefix, len(got), len(want))
			}
		}
	})
}
