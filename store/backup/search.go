package backup

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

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
	var found []stored.Listed
	if search.Prefix == "" {
		err := listed(db, search).Select("id, created_at").Order(newestFirst).Limit(search.Limit).Scan(&found).Error
		return found, unavailable(err)
	}

	// No index orders by a prefix and by age at once. But a common prefix fills its
	// page from the newest accounts, and a rare one has few matches to sort.
	columns := []clause.Expr{startsWith("username_key", search.Prefix), startsWith("email_key", search.Prefix)}
	newest := listed(db, search).Select("id, created_at, (? OR ?) AS matches", columns[0], columns[1]).Order(newestFirst).Limit(newestToTry)
	err := db.Table("(?) AS newest", newest).Select("id, created_at").Where("matches").Order(newestFirst).Limit(search.Limit).Scan(&found).Error
	if err != nil || len(found) == search.Limit {
		return found, unavailable(err)
	}
	var both errgroup.Group
	byColumn := make([][]stored.Listed, len(columns))
	for i, column := range columns {
		both.Go(func() error {
			// The COALESCE changes no value. It keeps the server from reading the whole table by age.
			return listed(db, search).Select("id, created_at").Where(column).
				Order("COALESCE(created_at, created_at) DESC, id DESC").Limit(search.Limit).Scan(&byColumn[i]).Error
		})
	}
	err = both.Wait()
	return search.Page(slices.Concat(byColumn...)), unavailable(err)
}

func startsWith(column, prefix string) clause.Expr {
	return gorm.Expr(column+" >= ? AND "+column+" < ?", prefix, prefix+lastCharacter)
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
