package backup

import (
	"gorm.io/gorm"

	"roster/internal/stored"
)

// A refill makes a new or outdated MySQL a copy of Redis. It runs beside traffic:
// each pass copies a page of accounts, and then the change stream as usual.
//
// It writes a tombstone only for an id that Redis knows to be deleted. A row of
// which Redis knows nothing may be the only copy, and stays.
type refillPhase string

const (
	noRefill refillPhase = ""
	copying  refillPhase = "copying"
	// A page may be newer than the changes that have been copied. Until they catch
	// up, the rows are of no one moment.
	closing refillPhase = "closing"
)

// firstCursor starts a scan. Redis also returns it at the end.
const firstCursor = "0"

func (c control) refilling() bool { return c.RefillPhase != noRefill }

func (c *control) openRefill(from stored.Position) {
	if from != c.applied() {
		c.FeedFrom = from
	}
	c.advance(from)
	c.RefillPhase, c.RefillCursor, c.RefillFrom, c.RefillUntil = copying, firstCursor, from, from
}

func (c *control) savePage(tx *gorm.DB, backlog stored.Backlog) error {
	if backlog.NextCursor == "" {
		return nil
	}
	c.RefillUntil = backlog.Last
	if saved, err := saveUntilRejected(tx, backlog.Page, save); err != nil {
		return c.noteRejection(backlog.Page[saved], err)
	}
	if c.RefillCursor = backlog.NextCursor; c.RefillCursor == firstCursor {
		c.RefillPhase = closing
	}
	return nil
}

func (c *control) closeRefillIfDone() {
	if c.RefillPhase == closing && !c.applied().Before(c.RefillUntil) {
		c.RefillPhase = noRefill
	}
}

func (p *pass) logRefill() {
	switch {
	case p.RefillFrom != p.found.RefillFrom:
		p.recoveries.Add(1)
		p.log.Error("MySQL is new or has lost changes, and is being refilled from Redis; "+
			"to go back to a dump instead, see \"Restore everything to a dump\" in docs/operations.md",
			"mysql_had", p.found.applied().Version, "redis_has", p.redis.Last.Version)
	case p.found.refilling() && !p.refilling():
		p.log.Info("refill finished")
	}
}
