// Package experiments breaks naive designs, and puts Roster's own code through
// the same events. The naive designs live nowhere else.
package experiments

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// patience ends a run that is stuck. A sound one takes a few seconds.
const patience = 50 * time.Second

// All lists the experiments in the order of the chapters.
func All() []Experiment {
	return []Experiment{race, lockFlaws, granularity, writeBehind, restore, eviction, penetration, avalanche, breakdown, staleFill}
}

// Experiment compares a few variants of one design.
type Experiment struct {
	Name string
	// Question is what a run answers.
	Question string
	Controls []Control

	// run may keep files in dir.
	run func(ctx context.Context, dir string, settings Settings) ([]Variant, error)
}

// Control is a number that the reader may choose.
type Control struct {
	Name, Label, Unit string
	Min, Max, Default int
}

// Settings holds values of controls, by name.
type Settings map[string]int

// Find returns the named experiment. Its error lists the names.
func Find(name string) (Experiment, error) {
	var names []string
	for _, experiment := range All() {
		if experiment.Name == name {
			return experiment, nil
		}
		names = append(names, experiment.Name)
	}
	return Experiment{}, fmt.Errorf("there is no experiment %q; choose one of: %s", name, strings.Join(names, ", "))
}

// SettingError means that a control does not exist, or is out of its range.
type SettingError struct{ error }

// Run runs every variant, in a temporary folder that it removes. A control that
// is not chosen has its default.
func (e Experiment) Run(ctx context.Context, chosen Settings) (Result, error) {
	settings, err := e.complete(chosen)
	if err != nil {
		return Result{}, SettingError{err}
	}
	dir, err := os.MkdirTemp("", "roster-learn-")
	if err != nil {
		return Result{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()

	variants, err := e.run(ctx, dir, settings)
	if err == nil {
		err = ctx.Err() // a run that was cut short has measured nothing
	}
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", e.Name, err)
	}
	return Result{Experiment: e.Name, Question: e.Question, Settings: settings, Variants: variants}, nil
}

func (e Experiment) complete(chosen Settings) (Settings, error) {
	settings := Settings{}
	var names []string
	for _, control := range e.Controls {
		value, given := chosen[control.Name]
		if !given {
			value = control.Default
		}
		if value < control.Min || value > control.Max {
			return nil, fmt.Errorf("%s must be from %d to %d, and is %d", control.Name, control.Min, control.Max, value)
		}
		settings[control.Name], names = value, append(names, control.Name)
	}
	for name := range chosen {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("%s has no control %q; it has: %s", e.Name, name, strings.Join(names, ", "))
		}
	}
	return settings, nil
}
