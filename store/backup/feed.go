package backup

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"gorm.io/gorm"

	"roster/internal/stored"
)

// errAhead is for a cursor whose event the backup does not have yet, or has lost.
var errAhead = errors.New("the cursor is ahead of the backup")

// Feed returns a page of events. Passes commit in turn, so no event ever appears
// before one that has been read. It fails with stored.ErrCursorExpired if events
// after the cursor may be missing.
func (b *Backup) Feed(ctx context.Context, query stored.FeedQuery) (stored.FeedPage, error) {
	page, err := b.readFeed(ctx, query)
	if !errors.Is(err, errAhead) {
		return page, err
	}
	// A MySQL that went back gets its events again, if Redis still has them.
	now, err := b.record.State(ctx, stored.Progress{})
	if err == nil {
		err = b.Drain(ctx, now.Last)
	}
	if err != nil {
		return page, err
	}
	if page, err = b.readFeed(ctx, query); errors.Is(err, errAhead) {
		err = stored.ErrCursorExpired
	}
	return page, err
}

// readFeed uses one transaction, so that pruning cannot come between the check and the read.
func (b *Backup) readFeed(ctx context.Context, query stored.FeedQuery) (page stored.FeedPage, err error) {
	err = b.transact(ctx, func(tx *gorm.DB) error {
		var c control
		if err := tx.Take(&c).Error; err != nil {
			return err
		}
		page.From = c.FeedFrom
		switch {
		case query.AtEnd:
			page.Next = c.applied()
		case query.After != nil:
			page.Next = *query.After
			if err := c.checkCursor(tx, query); err != nil {
				return err
			}
		case query.AccountID == "":
			page.Next = c.FeedFrom
		}
		if page.Events, err = eventsAfter(tx, page.Next, query); err != nil {
			return err
		}
		// The end of the feed is past the rows that are not shown, so that a quiet
		// reader's cursor does not grow old.
		if page.Next = c.applied(); len(page.Events) == query.Limit {
			page.Next = page.Events[query.Limit-1].Position
		}
		return nil
	})
	return page, err
}

func (c control) checkCursor(tx *gorm.DB, query stored.FeedQuery) error {
	cursor := *query.After
	if cursor == c.FeedFrom || cursor == c.applied() {
		return nil
	}
	if c.applied().Before(cursor) {
		return errAhead
	}
	known, err := hasEvent(tx, cursor)
	if err == nil && (!known || query.AccountID == "" && cursor.Before(c.FeedFrom)) {
		return stored.ErrCursorExpired
	}
	return err
}

func eventsAfter(tx *gorm.DB, after stored.Position, query stored.FeedQuery) ([]stored.Published, error) {
	epoch, counter := after.Version.Epoch, after.Version.Counter
	tx = tx.Where("type <> ''")
	if query.AccountID != "" {
		tx = tx.Where("account_id = ?", query.AccountID)
	}
	// Two queries, because SQLite would read an OR from the start of the epoch.
	var rows, later []eventRow
	tx = tx.Order("version_epoch, version_counter").Session(&gorm.Session{})
	err := tx.Where("version_epoch = ? AND version_counter > ?", epoch, counter).Limit(query.Limit).Find(&rows).Error
	if err == nil && len(rows) < query.Limit {
		err = tx.Where("version_epoch > ?", epoch).Limit(query.Limit - len(rows)).Find(&later).Error
	}
	events := make([]stored.Published, len(rows)+len(later))
	for i, row := range append(rows, later...) {
		events[i] = stored.Published{
			ID: row.ID, Type: stored.EventType(row.Type), Timestamp: row.OccurredAt.UTC(), Position: row.position(),
			Data: stored.PublishedData{AccountID: row.AccountID, Actor: stored.Actor(row.Actor), Address: row.Address},
		}
		if row.Data.Valid {
			if err := json.Unmarshal([]byte(row.Data.String), &events[i].Data.EventData); err != nil {
				return nil, fmt.Errorf("the data column of event %s: %w", row.ID, err)
			}
		}
	}
	return events, err
}
