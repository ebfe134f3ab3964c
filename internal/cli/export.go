package cli

import (
	"context"

	"roster/internal/app"
	"roster/internal/transfer"
)

type exportCommand struct {
	Format transfer.Format `enum:"jsonl,csv" default:"jsonl" help:"jsonl or csv."`
}

func (c exportCommand) Run(ctx context.Context, in invocation) error {
	return in.withService(ctx, func(a *app.App) error {
		return transfer.Exporter{Accounts: a.Accounts, Profiles: a.Profiles, Format: c.Format}.Run(ctx, in.stdout)
	})
}
