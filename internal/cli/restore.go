package cli

import (
	"context"

	"roster/internal/app"
)

type restoreCommand struct{}

func (restoreCommand) Run(ctx context.Context, in invocation) error {
	return in.withService(ctx, func(a *app.App) error {
		marks, err := a.Store.Marks(ctx)
		if err != nil {
			return err
		}
		return in.printf("Ready. Accounts: %d.\n", marks.Accounts)
	})
}
