package experiments

import (
	"math"
	"time"
)

// Result is one run of an experiment.
type Result struct {
	Experiment string    `json:"experiment"`
	Question   string    `json:"question"`
	Settings   Settings  `json:"settings"`
	Variants   []Variant `json:"variants"`
}

// Variant is what became of one design.
type Variant struct {
	Name string `json:"name"`
	// Group joins the variants that met the same events, if not all did.
	Group string `json:"group,omitempty"`
	// Holds reports that the design kept its promise in this run.
	Holds bool `json:"holds"`
	// Skipped marks a variant that could not be run. It has only a summary.
	Skipped bool     `json:"skipped,omitempty"`
	Summary string   `json:"summary"`
	Figures []Figure `json:"figures,omitempty"`

	// A variant has one of these pictures.
	Timeline []Lane `json:"timeline,omitempty"`
	Chart    *Chart `json:"chart,omitempty"`
	Story    *Story `json:"story,omitempty"`
	// Grid has a cell for each account, which is true if the account is still there.
	Grid []bool `json:"grid,omitempty"`
}

// Figure is one measurement.
type Figure struct {
	Name  string  `json:"name"`
	Value float64 `json:"value"`
}

func count(name string, value int) Figure { return Figure{name, float64(value)} }

func milliseconds(name string, value time.Duration) Figure {
	return Figure{name + "_ms", math.Round(inMilliseconds(value))}
}

func inMilliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// Tone picks a colour.
type Tone string

// The tones. The zero Tone is plain.
const (
	Idle Tone = "idle"
	Busy Tone = "busy"
	Warn Tone = "warn"
	Good Tone = "good"
	Bad  Tone = "bad"
)

// Lane is what one caller did over time.
type Lane struct {
	Name    string `json:"name"`
	Spans   []Span `json:"spans"`
	Outcome string `json:"outcome"`
	Tone    Tone   `json:"tone"`
}

// Span is a stretch of a lane, in milliseconds from the start of the run.
type Span struct {
	From  float64 `json:"from"`
	To    float64 `json:"to"`
	Label string  `json:"label"`
	Tone  Tone    `json:"tone"`
}

// Chart is a row of stacked bars. Bar i starts at Start + i*Step.
type Chart struct {
	XLabel string   `json:"xLabel"`
	YLabel string   `json:"yLabel"`
	Start  float64  `json:"start"`
	Step   float64  `json:"step"`
	Series []Series `json:"series"`
	Bands  []Band   `json:"bands,omitempty"`
	Limit  *Limit   `json:"limit,omitempty"`
}

// Series is one layer of a chart's bars.
type Series struct {
	Label  string `json:"label"`
	Tone   Tone   `json:"tone"`
	Values []int  `json:"values"`
}

// add puts one more bar on the chart, with a value for each series.
func (c *Chart) add(values ...int) {
	for i, value := range values {
		c.Series[i].Values = append(c.Series[i].Values, value)
	}
}

// Band shades the bars from index From up to To.
type Band struct {
	From  int    `json:"from"`
	To    int    `json:"to"`
	Label string `json:"label"`
}

// Limit is a line across a chart.
type Limit struct {
	Value int    `json:"value"`
	Label string `json:"label"`
}

// Story is a forced interleaving, step by step.
type Story struct {
	// Columns name the things whose state is shown beside each step.
	Columns []string `json:"columns"`
	Steps   []Step   `json:"steps"`
}

// Step is one event of a story.
type Step struct {
	Text string `json:"text"`
	Tone Tone   `json:"tone,omitempty"`
	// Cells holds each column's state after the step, with "" for nothing.
	Cells []string `json:"cells"`
}
