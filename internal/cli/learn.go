package cli

import (
	"context"
	"errors"

	"roster/internal/app"
	"roster/internal/learn"
	"roster/internal/learn/experiments"
)

type learnCommand struct {
	Experiment string         `arg:"" optional:"" help:"One of race, lock-flaws, granularity, write-behind, restore, eviction, penetration, avalanche, breakdown, stale-fill."`
	JSON       bool           `name:"json" help:"Print the experiment's figures as JSON."`
	Set        map[string]int `placeholder:"CONTROL=NUMBER" help:"Change one of the experiment's controls."`
}

// Run reads only Listen of the configuration, so it cannot reach a user's stores.
func (c learnCommand) Run(ctx context.Context, in invocation) error {
	switch {
	case c.Experiment != "":
		return c.runExperiment(ctx, in)
	case c.JSON || len(c.Set) > 0:
		return errors.New("--json and --set need an experiment, as in `roster learn race --json`")
	}
	if err := learn.CheckListen(in.config.Listen); err != nil {
		return err
	}

	config := app.Config{Listen: in.config.Listen}
	listener, err := app.Listen(&config)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	site, err := learn.Open(ctx, in.walkthrough, config.Listen)
	if err != nil {
		return err
	}
	defer site.Close()
	if err := in.printf("The walkthrough is at http://%s\nIts stores are its own, and Ctrl+C removes them.\n", config.Listen); err != nil {
		return err
	}
	return app.ServeHTTP(ctx, listener, site, in.log)
}

func (c learnCommand) runExperiment(ctx context.Context, in invocation) error {
	experiment, err := experiments.Find(c.Experiment)
	if err != nil {
		return err
	}
	result, err := experiment.Run(ctx, c.Set)
	if err != nil {
		return err
	}
	if c.JSON {
		return result.WriteJSON(in.stdout)
	}
	return result.WriteTable(in.stdout)
}
