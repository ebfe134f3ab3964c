package experiments

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"roster/internal/accounts"
	"roster/internal/learn/stack"
	"roster/internal/servers"
	"roster/models"
)

var writeBehind = Experiment{
	Name:     "write-behind",
	Question: "The backup goes down twice, and the second time Redis is lost too. Which sign-ups survive?",
	Controls: []Control{{Name: "outage", Label: "Sign-ups during each outage", Min: 1, Max: 30, Default: 12}},
	run: func(ctx context.Context, dir string, settings Settings) ([]Variant, error) {
		levels := []string{"redis", "replica", "backup"}
		return together(ctx, len(levels), func(ctx context.Context, i int) (Variant, error) {
			return runDurability(ctx, filepath.Join(dir, levels[i]), levels[i], settings["outage"])
		})
	},
}

const (
	signUpEvery = 25 * time.Millisecond
	calmSignUps = 14
)

func runDurability(ctx context.Context, dir, level string, outage int) (Variant, error) {
	// An embedded Redis dies with its stack, and the next stack gets an empty one.
	before, after := stack.Config{Dir: dir, AwaitBackup: level == "backup"}, stack.Config{Dir: dir}
	failOver := func(context.Context) error { return nil }
	if level == "replica" {
		pair, err := startReplicated(ctx, dir)
		if errors.Is(err, servers.ErrNotInstalled) {
			return Variant{Name: level, Skipped: true, Summary: "This level needs a real replica, and " + err.Error() + "."}, nil
		}
		if err != nil {
			return Variant{}, err
		}
		defer pair.stop()
		before.RedisAddr, before.AwaitReplica = pair.primary.Addr(), true
		after.RedisAddr, failOver = pair.replica.Addr(), pair.failOver
	}

	flow, err := signUpThroughOutages(ctx, before, outage)
	if err != nil {
		return Variant{}, err
	}
	if err := failOver(ctx); err != nil {
		return Variant{}, err
	}
	acknowledged, lost, err := flow.countLosses(ctx, after)
	refused := len(flow.answers) - acknowledged
	flow.paintLosses(lost)

	summary := fmt.Sprintf("Of %d people who were told 201, %d lost their account.", acknowledged, lost)
	switch {
	case lost == 0 && level == "replica":
		summary = "The primary was killed, and the promoted replica had every acknowledged account."
	case lost == 0:
		summary = fmt.Sprintf("No acknowledged account was lost. The price: %s got 503.", counted(refused, "sign-up", "sign-ups"))
	}
	return Variant{
		Name: level, Holds: lost == 0, Summary: summary, Chart: &flow.chart,
		Figures: []Figure{count("acknowledged", acknowledged), count("refused", refused), count("peak_backlog", flow.peak), count("lost", lost)},
	}, err
}

// signUpFlow is a steady stream of sign-ups, with the backlog after each.
type signUpFlow struct {
	// answers is true for each sign-up that was acknowledged.
	answers []bool
	peak    int
	chart   Chart
}

func flowName(i int) string { return fmt.Sprint("person", i) }

func signUpThroughOutages(ctx context.Context, config stack.Config, outage int) (*signUpFlow, error) {
	s, err := stack.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	s.StartWorker()
	instance := s.NewInstance()
	flow := &signUpFlow{chart: Chart{XLabel: "sign-ups so far", YLabel: "backlog", Step: 1, Series: []Series{
		{Label: "told 201, not yet in the backup", Tone: Busy}, {Label: "told 503", Tone: Warn}, {Label: "told 201, and lost", Tone: Bad},
	}}}

	for _, label := range []string{"backup down", "down, then Redis lost"} {
		s.BackupDown.Store(false)
		if err := flow.run(ctx, s, instance, calmSignUps); err != nil {
			return nil, err
		}
		if err := s.Backup.Settle(ctx); err != nil {
			return nil, err
		}
		s.BackupDown.Store(true)
		flow.chart.Bands = append(flow.chart.Bands, Band{len(flow.answers), len(flow.answers) + outage, label})
		if err := flow.run(ctx, s, instance, outage); err != nil {
			return nil, err
		}
	}
	return flow, nil
}

func (f *signUpFlow) run(ctx context.Context, s *stack.Stack, instance *accounts.Service, signUps int) error {
	pace := time.NewTicker(signUpEvery)
	defer pace.Stop()
	for range signUps {
		name := flowName(len(f.answers))
		err := stack.SignUp(ctx, instance, name, name)
		if err != nil && models.CodeOf(err) != models.CodeUnavailable {
			return err
		}
		f.answers = append(f.answers, err == nil)

		marks, err := s.Store.Marks(ctx)
		if err != nil {
			return err
		}
		backlog, atRisk := int(marks.Backlog), 0
		for _, acknowledged := range f.answers[max(0, len(f.answers)-backlog):] {
			if acknowledged {
				atRisk++
			}
		}
		f.peak = max(f.peak, backlog)
		f.chart.add(atRisk, backlog-atRisk, 0)
		<-pace.C
	}
	return nil
}

// countLosses lets Roster recover on what is left, and looks for each account.
func (f *signUpFlow) countLosses(ctx context.Context, config stack.Config) (acknowledged, lost int, err error) {
	s, err := stack.Open(ctx, config)
	if err != nil {
		return 0, 0, err
	}
	defer s.Close()
	var names []string
	for i, answer := range f.answers {
		if answer {
			names = append(names, flowName(i))
		}
	}
	found, err := s.Store.Accounts(ctx, names...)
	for _, account := range found {
		if account == nil {
			lost++
		}
	}
	return len(names), lost, err
}

// paintLosses recolours the part of the last outage's backlog that did not survive.
func (f *signUpFlow) paintLosses(lost int) {
	atRisk, gone := f.chart.Series[0].Values, f.chart.Series[2].Values
	for i := f.chart.Bands[1].From; i < len(gone); i++ {
		gone[i] = min(atRisk[i], lost)
		atRisk[i] -= gone[i]
	}
}
