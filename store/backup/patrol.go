package backup

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"roster/internal/stored"
)

const (
	// searchEvery is the time between two pages of the search for lost accounts.
	searchEvery = time.Second
	// After a loss there may be more, so the search hurries for a whole round.
	hurriedSearchEvery = 5 * time.Millisecond
)

// patrol puts back the accounts that Redis has lost one by one, to eviction or to
// a stray DEL. Reads report some, and a slow search of the claims finds the rest.
func (b *Backup) patrol(ctx context.Context) {
	p := patrol{Backup: b, cursor: firstCursor}
	for ctx.Err() == nil {
		if err := p.step(ctx); err != nil {
			// Write-behind reports an outage of either store, so this need not.
			b.log.Debug("lost accounts were not put back", "error", err)
			p.hurriedRounds = 0
		}
		if p.hurriedRounds > 0 {
			pause(ctx, hurriedSearchEvery)
		} else {
			pause(ctx, pollEvery)
		}
	}
}

type patrol struct {
	*Backup
	cursor        string
	searched      time.Time
	hurriedRounds int
	evicting      bool
	// When the log last told of each.
	toldOfPolicy, toldOfLoss, toldOfNoCopy time.Time
}

func (p *patrol) step(ctx context.Context) error {
	cursor := ""
	if seen := p.seen.Load(); seen == nil || seen.redis.Server == "" {
		p.hurriedRounds = 0 // the embedded Redis evicts nothing, and would return all claims as one page
	} else if p.hurriedRounds > 0 || time.Since(p.searched) >= searchEvery {
		cursor, p.searched = p.cursor, time.Now()
	}
	losses, err := p.record.Losses(ctx, cursor)
	if err != nil {
		return err
	}
	if cursor != "" {
		p.noteSearch(losses)
	}
	if len(losses.IDs) == 0 {
		return nil
	}
	if isTimeToTell(&p.toldOfLoss) {
		p.log.Error("Redis has lost accounts, which get 503 until they are put back from the backup",
			"found_now", len(losses.IDs), "such_as", slices.Min(slices.Collect(maps.Keys(losses.IDs))))
	}
	return p.putBack(ctx, losses)
}

func (p *patrol) noteSearch(losses stored.Losses) {
	if p.cursor = losses.NextCursor; p.cursor == firstCursor {
		p.hurriedRounds = max(0, p.hurriedRounds-1)
	}
	evicted := p.evicting
	p.evicting = strings.HasPrefix(losses.EvictionPolicy, "allkeys-")
	switch {
	case p.evicting && isTimeToTell(&p.toldOfPolicy):
		p.log.Error("Redis may evict accounts: set its maxmemory-policy to noeviction", "policy", losses.EvictionPolicy)
	case evicted && !p.evicting:
		p.hurry()
	}
}

// hurry finishes this round quickly, and makes one more.
func (p *patrol) hurry() { p.hurriedRounds = 2 }

func (p *patrol) putBack(ctx context.Context, losses stored.Losses) error {
	// An account cannot change while it is missing, so its row is then up to date.
	if err := p.Drain(ctx, losses.Last); err != nil {
		return err
	}
	current := func(c control) bool { return c.Epoch == losses.Epoch && !c.applied().Before(losses.Last) }
	rows, err := p.findIf(current)(ctx, withIDs(slices.Collect(maps.Values(losses.IDs))))
	if err != nil {
		return err
	}
	rows = slices.DeleteFunc(rows, func(row stored.Account) bool { return row.Deleted })
	if len(rows) < len(losses.IDs) && isTimeToTell(&p.toldOfNoCopy) {
		p.log.Error("Redis has lost accounts of which the backup has no copy: `roster verify` names them, and --repair frees their names")
	}
	if len(rows) == 0 {
		return nil
	}
	names, err := p.record.PutBackLost(ctx, losses, rows)
	if len(names) > 0 {
		p.log.Warn("lost accounts were put back from the backup", "count", len(names))
		// While Redis evicts, each account that is put back pushes out another.
		if !p.evicting {
			p.hurry()
		}
	}
	return err
}

func isTimeToTell(last *time.Time) bool {
	if time.Since(*last) < complainEvery {
		return false
	}
	*last = time.Now()
	return true
}
