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
		warn := func(text string) { in.log.Warn(text) }
		return transfer.Exporter{Accounts: a.Accounts, Profiles: a.Profiles, Format: c.Format, Warn: warn}.Run(ctx, in.stdout)
	})
}
