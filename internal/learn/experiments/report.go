package experiments

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
)

// WriteJSON writes the result without its pictures, and with the figures flat
// in each variant.
func (r Result) WriteJSON(out io.Writer) error {
	variants := make([]flatVariant, len(r.Variants))
	for i, variant := range r.Variants {
		variants[i] = flatVariant(variant)
	}
	return json.NewEncoder(out).Encode(struct {
		Experiment string        `json:"experiment"`
		Settings   Settings      `json:"settings"`
		Variants   []flatVariant `json:"variants"`
	}{r.Experiment, r.Settings, variants})
}

type flatVariant Variant

func (v flatVariant) MarshalJSON() ([]byte, error) {
	head := struct {
		Name    string `json:"name"`
		Holds   *bool  `json:"holds,omitempty"`
		Skipped bool   `json:"skipped,omitempty"`
		Summary string `json:"summary"`
	}{Variant(v).fullName(), &v.Holds, v.Skipped, v.Summary}
	if v.Skipped {
		head.Holds = nil
	}
	object, err := json.Marshal(head)
	object = bytes.TrimSuffix(object, []byte("}"))
	for _, figure := range v.Figures {
		object = fmt.Appendf(object, ",%q:%g", figure.Name, figure.Value)
	}
	return append(object, '}'), err
}

func (v Variant) fullName() string {
	if v.Group == "" {
		return v.Name
	}
	return v.Group + "/" + v.Name
}

// WriteTable writes the figures as a table, and then a sentence on each variant.
func (r Result) WriteTable(out io.Writer) error {
	var text bytes.Buffer
	fmt.Fprintf(&text, "%s\nWith", r.Question)
	for _, name := range slices.Sorted(maps.Keys(r.Settings)) {
		fmt.Fprintf(&text, " --set %s=%d", name, r.Settings[name])
	}

	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\n\nVARIANT\tRESULT")
	columns := r.Variants[0].Figures
	for _, figure := range columns {
		fmt.Fprint(table, "\t", strings.ToUpper(strings.ReplaceAll(figure.Name, "_", " ")))
	}
	for _, variant := range r.Variants {
		fmt.Fprintf(table, "\n%s\t%s", variant.fullName(), variant.verdict())
		for _, figure := range variant.Figures {
			fmt.Fprintf(table, "\t%g", figure.Value)
		}
		fmt.Fprint(table, strings.Repeat("\t-", len(columns)-len(variant.Figures)))
	}
	fmt.Fprint(table, "\n\n")
	for _, variant := range r.Variants {
		fmt.Fprintf(table, "%s:\t%s\n", variant.fullName(), variant.Summary)
	}
	_ = table.Flush() // into memory
	_, err := text.WriteTo(out)
	return err
}

func (v Variant) verdict() string {
	switch {
	case v.Skipped:
		return "not run"
	case v.Holds:
		return "holds"
	}
	return "FAILS"
}

// counted gives "1 query" or "2 queries".
func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
