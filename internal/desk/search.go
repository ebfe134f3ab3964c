package desk

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"roster/internal/input"
	"roster/internal/stored"
	"roster/models"
)

const (
	// maxQueryBytes is more than any name, email or id takes.
	maxQueryBytes = 512
	// searchWithin keeps a MySQL that hangs from holding back what Redis has found.
	searchWithin = 3 * time.Second
)

// Query asks for a page of accounts, newest first. All but Limit may be zero.
type Query struct {
	// Text is an id, or the start of a name or an email.
	Text   string
	Since  time.Time
	Cursor string
	Limit  int
}

// Lag says why a search may have missed accounts. It is "" if it has not.
type Lag string

// The kinds of lag.
const (
	BackupBehind Lag = "behind"
	BackupDown   Lag = "down"
)

// Found answers a [Query]. Each account is as Redis has it now.
type Found struct {
	Accounts []Account `json:"accounts"`
	// Next is the cursor of the next page, or "" after the last.
	Next string `json:"next"`
	Lag  Lag    `json:"backup,omitzero"`
	// Exact are the accounts that the text names in full, on whichever page they belong.
	Exact []Account `json:"-"`
}

// Search asks the backup where to look, and Redis what is there. Without the backup it
// still finds a whole name, email or id. If there is none, it fails, with Lag set:
// an outage must not read as "no such user".
func (d *Desk) Search(ctx context.Context, query Query) (Found, error) {
	search, err := query.parse()
	if err != nil {
		return Found{}, err
	}
	exact, err := d.exactMatches(ctx, strings.TrimSpace(query.Text))
	if err != nil {
		return Found{}, err
	}
	found := Found{Accounts: []Account{}}
	hits, err := d.searchBackup(ctx, search, &found.Lag)
	if err != nil && exact == nil {
		return found, err
	}
	for _, account := range exact {
		found.Exact, hits = append(found.Exact, Describe(account)), append(hits, stored.Listed{ID: account.ID, CreatedAt: account.CreatedAt})
	}
	if hits = search.Page(hits); len(hits) > query.Limit {
		hits = hits[:query.Limit]
		last := hits[query.Limit-1]
		found.Next = fmt.Sprintf("%d_%s", last.CreatedAt.UnixMilli(), last.ID)
	}
	ids := make([]stored.ClaimKey, len(hits))
	for i, hit := range hits {
		ids[i] = stored.IDClaim.Of(hit.ID)
	}
	current, err := d.Store.Holders(ctx, ids...)
	for _, account := range current {
		if account != nil {
			found.Accounts = append(found.Accounts, Describe(*account))
		}
	}
	return found, err
}

// parse asks for one more than the limit, to learn whether there is a next page.
func (q Query) parse() (stored.Search, error) {
	if len(q.Text) > maxQueryBytes || !utf8.ValidString(q.Text) {
		return stored.Search{}, malformed("The text to search for must be UTF-8, and at most 512 bytes long.")
	}
	search := stored.Search{Prefix: input.Prefix(q.Text), Since: q.Since, Limit: q.Limit + 1}
	if q.Cursor != "" {
		created, id, _ := strings.Cut(q.Cursor, "_")
		millis, err := strconv.ParseInt(created, 10, 64)
		search.After = stored.Listed{ID: id, CreatedAt: time.UnixMilli(millis).UTC()}
		if err != nil || id == "" || !isASCII(id) || !isStorable(search.After.CreatedAt) {
			return search, errBadCursor
		}
	}
	if !isStorable(q.Since) {
		return search, malformed("The date must be in the years 1 to 9999.")
	}
	return search, checkLimit(q.Limit)
}

// isStorable is false for a time that MySQL would refuse to compare.
func isStorable(t time.Time) bool { return t.UTC().Year() >= 1 && t.UTC().Year() <= 9999 }

// exactMatches reads the text as a name or an email, as an id, and as a former name.
func (d *Desk) exactMatches(ctx context.Context, text string) (matches []stored.Account, _ error) {
	if text == "" {
		return nil, nil
	}
	for _, find := range []func() (stored.Account, error){
		func() (stored.Account, error) { return d.Accounts.Identify(ctx, text) },
		func() (stored.Account, error) { return d.Accounts.Identify(ctx, "id:"+text) },
		func() (stored.Account, error) { return d.Accounts.FindByFormerName(ctx, text) },
	} {
		switch account, err := find(); {
		case err == nil && (matches == nil || matches[0].ID != account.ID):
			matches = append(matches, account)
		case err != nil && models.CodeOf(err) != models.CodeNotFound:
			return nil, err
		}
	}
	return matches, nil
}

func (d *Desk) searchBackup(ctx context.Context, search stored.Search, lag *Lag) ([]stored.Listed, error) {
	ctx, cancel := context.WithTimeout(ctx, searchWithin)
	defer cancel()
	caughtUp := d.catchUp(ctx)
	status, statusErr := d.Backup.Status(ctx)
	hits, err := d.Backup.Search(ctx, search)
	if err = cmp.Or(err, statusErr); err != nil {
		*lag = BackupDown
		down := models.Unavailable(err)
		down.Detail = "The backup does not answer, so only a whole username, email address or id can be found."
		return nil, down
	}
	if !caughtUp || status.RefillOpen {
		*lag = BackupBehind
	}
	return hits, nil
}
