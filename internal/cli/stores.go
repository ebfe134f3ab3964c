package cli

import (
	"context"

	"roster/internal/app"
)

// withStores connects, and neither migrates nor recovers real stores.
func (in invocation) withStores(ctx context.Context, use func(*app.App) error) error {
	connect := app.ConnectExisting
	if in.mayCreate {
		connect = app.Connect
	}
	a, err := connect(ctx, in.config, in.log)
	if err != nil {
		return err
	}
	defer a.Close()
	in.log.Info("stores: " + a.Mode())
	return use(a)
}

// withRestored also does any recovery.
func (in invocation) withRestored(ctx context.Context, use func(*app.App) error) error {
	if in.config.Redis != "" { // the embedded Redis keeps every account in the heap
		tuneForBulk()
	}
	return in.withStores(ctx, func(a *app.App) error {
		if err := a.Restore(ctx); err != nil {
			return err
		}
		return use(a)
	})
}

// withService also keeps write-behind running.
func (in invocation) withService(ctx context.Context, use func(*app.App) error) error {
	return in.withRestored(ctx, func(a *app.App) error {
		a.StartBackup()
		return use(a)
	})
}

// withAccounts goes on without MySQL, as the service does: barring an account cannot wait.
func (in invocation) withAccounts(ctx context.Context, use func(*app.App) error) error {
	return in.withStores(ctx, func(a *app.App) error {
		if err := a.PingBackup(ctx); err != nil {
			in.log.Warn(err.Error())
		} else if err := readyWithBackup(ctx, a); err != nil {
			return err
		}
		return use(a)
	})
}

// readyWithBackup recovers only if Redis needs it. A refill or a rejected row is no
// reason to wait, and this command may be the cure for that row.
func readyWithBackup(ctx context.Context, a *app.App) error {
	if err := a.Prepare(ctx); err != nil {
		return err
	}
	if a.Store.Ready(ctx) != nil {
		if err := a.Backup.Restore(ctx); err != nil && a.Store.Ready(ctx) != nil {
			return err
		}
	}
	a.StartBackup()
	return nil
}
