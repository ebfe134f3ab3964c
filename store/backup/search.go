package backup

import (
	"context"

	"golang.org/x/sync/errgroup"
	"gorm.io/gorm"

	"roster/internal/stored"
)

const (
	// newestToTry is how many of the newest accounts a search looks through first.
	newestToTry = 2000
	// lastCharacter sorts after all that a name or an email can hold.
	lastCharacter = "\U0010FFFF"
)

// Search returns a page of the live accounts, newest first. It compares ranges and
// not patterns, so no character of the prefix is special.
func (b *Backup) Search(ctx context.Context, search stored.Search) ([]stored.Listed, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	db := b.db.WithContext(ctx)
	var byName, byEmail []stored.Listed
	if search.Prefix == "" {
		err := listed(db, search).Select("id, created_at").Order(newestFirst).Limit(search.Limit).Scan(&byName).Error
		return byName, unavailable(err)
	}
	var both errgroup.Group
	both.Go(func() error { return searchColumn(db, "username_key", search, &byName) })
	both.Go(func() error { return searchColumn(db, "email_key", search, &byEmail) })
	if err := both.Wait(); err != nil {
		return nil, unavailable(err)
	}
	return search.Page(append(byName, byEmail...)), nil
}

const newestFirst = "created_at DESC, id DESC"

// listed leaves out tombstones by their missing date, which every index here has.
func listed(db *gorm.DB, search stored.Search) *gorm.DB {
	db = db.Model(&row{}).Where("created_at IS NOT NULL")
	if !search.Since.IsZero() {
		db = db.Where("created_at >= ?", search.Since.UTC())
	}
	if after := search.After.CreatedAt.UTC(); search.After.ID != "" {
		db = db.Where("created_at <= ? AND (created_at < ? OR id < ?)", after, after, search.After.ID)
	}
	return db
}

// searchColumn has two ways, since no index orders by a prefix and by age at once. A common
// prefix fills its page from the newest accounts. A rare one has few matches to sort.
func searchColumn(db *gorm.DB, column string, search stored.Search, found *[]stored.Listed) error {
	matching := func(db *gorm.DB) *gorm.DB {
		return db.Select("id, created_at").Where(column+" >= ? AND "+column+" < ?", search.Prefix, search.Prefix+lastCharacter).Limit(search.Limit)
	}
	newest := listed(db, search).Select("id, created_at, " + column).Order(newestFirst).Limit(newestToTry)
	err := matching(db.Table("(?) AS newest", newest)).Order(newestFirst).Scan(found).Error
	if err != nil || len(*found) == search.Limit {
		return err
	}
	// The COALESCE changes no value. It keeps the server from reading the whole table by age.
	*found = nil
	return matching(listed(db, search)).Order("COALESCE(created_at, created_at) DESC, id DESC").Scan(found).Error
}
