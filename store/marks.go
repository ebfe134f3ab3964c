package store

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"roster/internal/stored"
	"roster/models"
)

var stateScript = newScript("lib_positions", "lib_claims", "lib_describe", "state_read")

// describeKeys are the keys that lib_describe.lua needs.
var describeKeys = []string{stored.StateKey, stored.ChangesKey, stored.ClaimsKey, stored.ProbeKey}

// Marks is Redis's own account of the record. In an empty Redis all are zero.
type Marks struct {
	Ready        bool
	Format       int64
	Installation string
	// Epoch numbers the recovery in force.
	Epoch int64
	// Checked is the epoch of the last finished recovery, or -1 during a rebuild.
	Checked int64
	// Last is the newest version written, and Trimmed the newest removed from
	// the change stream.
	Last, Trimmed models.Version
	Accounts      int64
	// Backlog counts the changes in the stream, and BacklogAge is the oldest one's.
	Backlog    int64
	BacklogAge time.Duration
}

func marksOf(s stored.State) Marks {
	return Marks{
		Ready: s.Ready, Format: s.Format, Installation: s.Installation, Epoch: s.Epoch, Checked: s.Checked,
		Last: s.Last.Version, Trimmed: s.Trimmed.Version, Accounts: s.Accounts,
		Backlog: s.Backlog, BacklogAge: time.Duration(s.BacklogMillis) * time.Millisecond,
	}
}

// Marks reads the marks, whether or not the record is ready.
func (s *Store) Marks(ctx context.Context) (Marks, error) {
	state, err := s.State(ctx, stored.Progress{})
	return marksOf(state), err
}

// State describes Redis as seen from a backup, whether or not the record is ready.
func (s *Store) State(ctx context.Context, backup stored.Progress) (stored.State, error) {
	reply, err := s.run(ctx, stateScript, describeKeys, backup.Applied.String(), backup.RefillUntil.String())
	if err != nil {
		return stored.State{}, err
	}
	return s.parseState(reply[0])
}

func (s *Store) parseState(text string) (stored.State, error) {
	var state stored.State
	if err := json.Unmarshal([]byte(text), &state); err != nil {
		return stored.State{}, models.Unavailable(fmt.Errorf("read %s: %w", stored.StateKey, err))
	}
	if state.Damaged {
		state.Refusal = cmp.Or(state.Refusal, stored.ClaimsLost)
	}
	state.Needed = s.replicasNeeded(state)
	return state, nil
}

// Ready returns nil if the record may be read and written.
func (s *Store) Ready(ctx context.Context) error {
	_, err := s.lookUp(ctx, nil)
	return err
}

// Refuse makes this Store treat a state's epoch, and all earlier ones, as not
// ready. It is kept in memory, since a replaced primary may take no write.
func (s *Store) Refuse(state stored.State) {
	for lowest := s.lowestEpoch.Load(); lowest <= state.Epoch; lowest = s.lowestEpoch.Load() {
		s.lowestEpoch.CompareAndSwap(lowest, state.Epoch+1)
	}
}
