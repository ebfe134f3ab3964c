package cli

import (
	"context"
	"time"

	"roster/internal/app"
)

// A short recovery is waited out, so that the first request succeeds. During a
// longer one, /healthz answers and all else gets 503.
const briefRecovery = 2 * time.Second

type serveCommand struct{}

func (serveCommand) Run(ctx context.Context, in invocation) error {
	listener, err := app.Listen(&in.config)
	if err != nil {
		return err
	}
	server := app.StartServer(listener, in.log)
	defer server.Close()
	a, err := app.Open(ctx, in.config, in.log)
	if err != nil {
		return err
	}
	defer a.Close()
	defer tuneRuntime(in.config)()

	wait, cancel := context.WithTimeout(ctx, briefRecovery)
	defer cancel()
	if a.AwaitReady(wait) != nil {
		in.log.Info("requests get 503 until the recovery is done")
	}
	if err := a.Attach(server); err != nil {
		return err
	}
	defer server.Close() // on any way out, requests end before the stores close
	if err := in.printf("Roster is listening on %s. Open %s\nStores: %s\n", in.config.Listen, a.BaseURL(), a.Mode()); err != nil {
		return err
	}
	return a.Serve(ctx, server)
}
