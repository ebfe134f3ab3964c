//go:build linux

package faults

import (
	"math"
	"slices"
	"testing"

	"github.com/anishathalye/porcupine"
)

// staleSpell is a time in which some instances read from a Redis that was rolled
// back or replaced, and cannot know it yet. Only then may a read be stale.
type staleSpell struct {
	instances []*instance
	// That Redis has every write that was answered before divergedAt.
	divergedAt  int64
	from, until int64
}

// allowStaleReads starts a spell. The caller sets its end.
func (r *rig) allowStaleReads(divergedAt int64, instances ...*instance) *staleSpell {
	spell := &staleSpell{instances, divergedAt, r.now(), math.MaxInt64}
	r.staleSpells = append(r.staleSpells, spell)
	return spell
}

// withoutStaleReads drops the reads and refusals that a spell covers, unless the
// pool has not changed since the spell's Redis diverged. It drops no write.
func withoutStaleReads(history []porcupine.Operation, spells []*staleSpell) []porcupine.Operation {
	var lastWrite int64
	for _, entry := range history {
		if entry.Input.(operation).mayHaveWritten() {
			lastWrite = max(lastWrite, entry.Return)
		}
	}
	return slices.DeleteFunc(slices.Clone(history), func(entry porcupine.Operation) bool {
		o := entry.Input.(operation)
		return !o.mayHaveWritten() && slices.ContainsFunc(spells, func(s *staleSpell) bool {
			return entry.Return >= s.from && entry.Call <= s.until && lastWrite >= s.divergedAt && slices.Contains(s.instances, o.via)
		})
	})
}

func TestOnlyStaleReadsAreExcused(t *testing.T) {
	stranded, other := &instance{}, &instance{}
	spells := []*staleSpell{{instances: []*instance{stranded}, divergedAt: 10, from: 20, until: 30}}
	read := operation{action: checkName, outcome: succeeded, via: stranded}
	for _, c := range []struct {
		name          string
		o             operation
		writtenAt, at int64
		excused       bool
	}{
		{"a read in the spell", read, 15, 25, true},
		{"a refusal in the spell", operation{action: signUp, outcome: nameTaken, via: stranded}, 15, 25, true},
		{"a read before it", read, 15, 18, false},
		{"a read after it", read, 15, 31, false},
		{"a read of names that have not changed", read, 5, 25, false},
		{"a read on the other instance", operation{action: checkName, outcome: succeeded, via: other}, 15, 25, false},
		{"an acknowledged write", operation{action: signUp, outcome: succeeded, via: stranded}, 15, 25, false},
		{"an audit", operation{action: audit}, 15, 25, false},
	} {
		history := []porcupine.Operation{
			entry(0, operation{action: signUp, outcome: succeeded}, c.writtenAt, c.writtenAt+1),
			entry(0, c.o, c.at, c.at+1),
		}
		if excused := len(withoutStaleReads(history, spells)) < len(history); excused != c.excused {
			t.Errorf("%s: excused is %t, want %t", c.name, excused, c.excused)
		}
	}
}
