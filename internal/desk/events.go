package desk

import (
	"context"

	"roster/internal/stored"
)

// Feed is a page of events, oldest first.
type Feed struct {
	Events []stored.Published `json:"events"`
	// Next is always set.
	Next string `json:"next"`
}

// Now is the cursor for the end of the feed.
const Now = "now"

// Events returns those after a cursor, which may be "". accountID may be "", for all
// accounts. It fails with stored.CodeCursorExpired.
func (d *Desk) Events(ctx context.Context, after, accountID string, limit int) (Feed, error) {
	query := stored.FeedQuery{AccountID: accountID, Limit: limit, AtEnd: after == Now}
	if after != "" && !query.AtEnd {
		position, ok := stored.ParseCursor(after)
		if !ok {
			return Feed{}, errBadCursor
		}
		query.After = &position
	}
	if !isASCII(accountID) {
		return Feed{}, malformed("The account must be given by its id.")
	}
	if err := checkLimit(limit); err != nil {
		return Feed{}, err
	}
	d.catchUp(ctx) // what it misses comes on a later page
	page, err := d.Backup.Feed(ctx, query)
	return Feed{page.Events, page.Next.Cursor()}, err
}

// History returns all of an account's events that are kept, oldest first.
func (d *Desk) History(ctx context.Context, accountID string) ([]stored.Published, error) {
	history := []stored.Published{}
	for after := ""; ; {
		page, err := d.Events(ctx, after, accountID, MaxLimit)
		if history, after = append(history, page.Events...), page.Next; err != nil || len(page.Events) < MaxLimit {
			return history, err
		}
	}
}
