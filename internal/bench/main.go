//go:build linux

// Bench measures the roster binary, as shipped, on throwaway Redis and MySQL
// servers, beside three baselines in the same run. Run it from the project's
// root: go run ./internal/bench. docs/performance.md explains the method.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
)

type options struct {
	Only     []string      `enum:"signups,passkeys,reads,bursts,scale,desk,refill,embedded,release" default:"signups,passkeys,reads,bursts,scale,desk,refill,embedded,release" help:"The parts to run."`
	Duration time.Duration `default:"3s" help:"Length of one round."`
	Rounds   int           `default:"9" help:"Rounds of each load; the median is reported."`
	Accounts int           `default:"1000000" help:"Accounts in the scale, desk, refill and release parts."`
	Chart    string        `placeholder:"FILE" help:"Write an SVG chart of the throughputs."`
}

func main() {
	var line struct {
		Run      options  `cmd:"" default:"withargs"`
		Baseline baseline `cmd:"" hidden:""`
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	command := kong.Parse(&line, kong.Name("bench"), kong.BindTo(ctx, (*context.Context)(nil)))
	err := command.Run()
	stop()
	command.FatalIfErrorf(err)
}

func (o options) Run(ctx context.Context) error {
	b, err := newBench(ctx, o)
	if err != nil {
		return err
	}
	defer b.close()
	for _, part := range []struct {
		name string
		run  func(context.Context) error
	}{
		{"signups", b.signUps}, {"passkeys", b.passkeys}, {"reads", b.reads}, {"bursts", b.bursts}, {"scale", b.scale}, {"desk", b.desk},
		{"refill", b.refill}, {"embedded", b.embedded}, {"release", b.release},
	} {
		if !slices.Contains(o.Only, part.name) {
			continue
		}
		fmt.Printf("\n## %s\n\n", part.name)
		started := len(b.closers)
		if err := part.run(ctx); err != nil {
			return fmt.Errorf("%s: %w", part.name, err)
		}
		b.closeDownTo(started)
	}
	if o.Chart == "" {
		return nil
	}
	return os.WriteFile(o.Chart, chart(b.comparisons), 0o644)
}
