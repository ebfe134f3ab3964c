package backup

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	"gorm.io/gorm"

	"roster/internal/stored"
	"roster/models"
)

// plan asks which store has the other's last change, and chooses the method.
func (r *recovery) plan(ctx context.Context) (method string, mend func(context.Context) error, err error) {
	redis, err := r.state(ctx)
	if err != nil {
		return "", nil, err
	}
	leaveRedis := func(context.Context) error { return nil }
	followed, behind, whole := r.marks.isFollowedBy(redis), r.marks.missesTrimmed(redis), redis.Placed && !redis.Damaged
	switch {
	case followed && whole:
		return "follow", leaveRedis, nil
	case followed:
		return "merge", r.merge, nil
	}

	// A Redis that went back without a restart may have been put back key by key,
	// and so may hold keys from two moments.
	if whole && !redis.CaughtUnawares && !r.marks.refilling() && redis.Last.ID != "" && r.marks.RefillFrom.Before(redis.Last) {
		known, err := r.hasEvents(ctx, redis.Last)
		if err != nil || known {
			return "catch up", func(ctx context.Context) error { return r.catchUp(ctx, redis.Last.Version) }, err
		}
	}
	if whole && behind {
		return "refill", leaveRedis, nil
	}

	// If the backup is not whole either, Redis may have the only copy of an account.
	backupIsWhole := !behind && !r.marks.refilling() && r.marks.applied() != stored.Position{}
	if !backupIsWhole && redis.Checked != stored.Rebuilding {
		if some, err := r.redisHasAccounts(ctx); err != nil || some {
			return "merge", r.merge, err
		}
	}
	return "rebuild", r.rebuild, nil
}

func (r *recovery) redisHasAccounts(ctx context.Context) (bool, error) {
	errFound := errors.New("found")
	err := r.redis.ScanNames(ctx, func([]string) error { return errFound })
	if errors.Is(err, errFound) {
		return true, nil
	}
	return false, err
}

// rows walks the backup's rows, and fails if its marks move meanwhile.
func (r *recovery) rows(ctx context.Context, from stored.Account, after func(stored.Account) selection, each func([]stored.Account) error) error {
	return pages(ctx, r.findIf(r.marks.sameMarks), from, after, each)
}

// catchUp adds what the backup has beyond Redis's last change.
func (r *recovery) catchUp(ctx context.Context, last models.Version) error {
	from := stored.Account{Account: models.Account{Version: last}}
	if err := r.rows(ctx, from, byVersion, func(page []stored.Account) error { return r.putBack(ctx, page) }); err != nil {
		return err
	}
	return r.redis.MoveTo(ctx, r.marks.applied())
}

// putBack writes rows into a Redis that has accounts. One of those may be in a row's
// way only because Redis has missed its rename. Its own row then comes along, or it
// would count as deleted.
func (r *recovery) putBack(ctx context.Context, rows []stored.Account) error {
	included := map[string]bool{}
	for added := rows; len(added) > 0; {
		for _, row := range added {
			included[row.ID] = true
		}
		occupants, err := r.redis.Documents(ctx, namesOf(added)...)
		if err != nil {
			return err
		}
		inTheWay := map[string]models.Version{}
		for _, occupant := range occupants {
			if occupant != nil && !included[occupant.ID] {
				inTheWay[occupant.ID] = occupant.Version
			}
		}
		if len(inTheWay) == 0 {
			break
		}
		if added, err = r.findIf(r.marks.sameMarks)(ctx, withIDs(slices.Collect(maps.Keys(inTheWay)))); err != nil {
			return err
		}
		added = slices.DeleteFunc(added, func(row stored.Account) bool { return row.Deleted || row.Version.Compare(inTheWay[row.ID]) <= 0 })
		rows = append(slices.Clip(rows), added...)
	}
	return r.redis.PutBackDocuments(ctx, rows)
}

// rebuild replaces a Redis that is empty, or that has left the backup's history
// and so may hold accounts whose names have since been given to others.
func (r *recovery) rebuild(ctx context.Context) error {
	if err := r.salvage(ctx); err != nil {
		return err
	}
	if r.marks.BlockedBy != "" {
		return r.merge(ctx) // the rest of the backlog is only in Redis
	}
	if err := r.redis.Clear(ctx); err != nil {
		return err
	}
	// MySQL reads the next page while Redis takes this one.
	var writer errgroup.Group
	err := r.rows(ctx, stored.Account{}, byID, func(page []stored.Account) error {
		if err := writer.Wait(); err != nil {
			return err
		}
		writer.Go(func() error { return r.redis.PutBackDocuments(ctx, page) })
		return nil
	})
	if err := cmp.Or(writer.Wait(), err); err != nil {
		return err
	}
	if r.marks.refilling() {
		return r.startNewHistory(ctx)
	}
	return r.redis.MoveTo(ctx, r.marks.applied())
}

// salvage copies the changes that go on from the backup's last one. They exist
// nowhere else, and the stream is about to be dropped.
func (r *recovery) salvage(ctx context.Context) error {
	for r.marks.BlockedBy == "" {
		backlog, err := r.redis.Backlog(ctx, r.marks.progress(), batchSize)
		behind := r.marks.missesTrimmed(backlog.State)
		if err != nil || len(backlog.Entries) == 0 || backlog.Base != r.marks.applied() && !behind {
			return err
		}
		err = r.change(ctx, func(tx *gorm.DB, c *control) error {
			if behind {
				c.openRefill(backlog.Base)
			}
			// The refill stays open, because Redis may have lost what its pages hold.
			phase := c.RefillPhase
			defer func() { c.RefillPhase = phase }()
			return c.saveBacklog(ctx, tx, backlog, r.redis)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// startNewHistory is for a Redis that now holds what no earlier moment held. It
// gets a position that no other store can have, so the backup is refilled from it.
func (r *recovery) startNewHistory(ctx context.Context) error {
	return r.redis.MoveTo(ctx, stored.Position{Version: models.Version{Epoch: r.marks.Epoch}, ID: rand.Text()})
}
