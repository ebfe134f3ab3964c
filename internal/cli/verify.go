package cli

import (
	"context"
	"errors"
	"fmt"

	"roster/internal/app"
	"roster/store"
	"roster/store/backup"
)

type verifyCommand struct {
	Repair bool `help:"Recover if need be, and mend each difference."`
}

func (c verifyCommand) Run(ctx context.Context, in invocation) error {
	if c.Repair {
		// With the background work running, a lost account could come back unreported.
		return in.withRestored(ctx, func(a *app.App) error { return c.compare(ctx, in, a) })
	}
	return in.withStores(ctx, func(a *app.App) error {
		if err := a.Prepare(ctx); err != nil {
			return err
		}
		return c.compare(ctx, in, a)
	})
}

func (c verifyCommand) compare(ctx context.Context, in invocation, a *app.App) error {
	found, err := in.listDifferences(ctx, a, c.Repair)
	if err == nil && c.Repair && found > 0 {
		found, err = in.listDifferences(ctx, a, false)
	}
	switch {
	case errors.Is(err, store.ErrNotReady):
		return errors.New("the record in Redis is new, is of an older release, or may have lost data: run `roster restore`")
	case err != nil:
		return err
	case found > 0 && c.Repair:
		return fmt.Errorf("differences left after the repair: %d", found)
	case found > 0:
		return fmt.Errorf("differences found: %d; `roster verify --repair` mends them", found)
	}
	return in.printf("Redis and the backup agree.\n")
}

func (in invocation) listDifferences(ctx context.Context, a *app.App, repair bool) (found int, err error) {
	marks, err := a.Store.Marks(ctx)
	if err != nil {
		return 0, err
	}
	progress := in.startProgress("comparing", 3*marks.Accounts)
	defer progress.finish()

	var printErr error
	verification := backup.Verification{Progress: progress.add, Report: func(difference backup.Difference) {
		found++
		line := difference.Problem
		if difference.Subject != "" {
			line = difference.Subject + ": " + line
		}
		if difference.Repaired {
			line += " (repaired)"
		}
		progress.clear()
		printErr = in.printf("%s\n", line)
	}}
	if repair {
		verification.RepairUnder = a.Locks
	}
	err = a.Backup.Verify(ctx, verification)
	return found, errors.Join(err, printErr)
}
