package board

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"
)

const journalLength = 6

// Who did what a journal entry tells of.
const (
	byReader = "you"
	byRoster = "Roster"
)

// Entry is one line of the board's journal.
type Entry struct {
	Time string `json:"time"`
	By   string `json:"by"`
	Text string `json:"text"`
}

// journal keeps the reader's last actions among the service's own log lines.
type journal struct {
	mu      sync.Mutex
	entries []Entry
}

func (j *journal) add(by, text string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, Entry{time.Now().Format("15:04:05.000"), by, text})
	j.entries = j.entries[max(0, len(j.entries)-journalLength):]
}

func (j *journal) list() []Entry {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.entries)
}

func (j *journal) Handle(_ context.Context, record slog.Record) error {
	text := record.Message
	if text == "security" { // a line for each sign-in would push out those about the stores
		return nil
	}
	for attr := range record.Attrs {
		if attr.Key != "error" { // the reader knows the cause
			text += " " + attr.String()
		}
	}
	j.add(byRoster, text)
	return nil
}

func (j *journal) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }
func (j *journal) WithAttrs([]slog.Attr) slog.Handler               { return j }
func (j *journal) WithGroup(string) slog.Handler                    { return j }
