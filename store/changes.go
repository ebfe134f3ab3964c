package store

import (
	"context"

	"roster/models"
)

var (
	changesReadScript = newScript("require_ready", "marks", "changes_read")
	changesTrimScript = newScript("require_ready", "changes_trim")
	distrustScript    = newScript("distrust")
)

// Change is an account as one write left it. If Deleted, only its id, canonical
// name and version mean anything.
type Change struct {
	models.Account
	Deleted bool
}

// Changes returns the oldest changes in the stream, with the marks of the same instant.
func (s *Store) Changes(ctx context.Context, limit int) (Marks, []Change, error) {
	reply, err := s.run(ctx, changesReadScript, []string{stateKey, changesKey}, limit)
	if err != nil {
		return Marks{}, nil, err
	}
	marks, err := parseMarks(reply)
	if err != nil {
		return Marks{}, nil, err
	}
	entries := reply[markCount:]
	changes := make([]Change, len(entries)/2)
	for i := range changes {
		if changes[i], err = decode(entries[2*i], entries[2*i+1]); err != nil {
			return Marks{}, nil, err
		}
	}
	return marks, changes, nil
}

// Trim removes the changes up to a version, unless the epoch has moved on.
func (s *Store) Trim(ctx context.Context, epoch int64, through models.Version) error {
	next := models.Version{Epoch: through.Epoch, Counter: through.Counter + 1}
	_, err := s.run(ctx, changesTrimScript, []string{stateKey, changesKey}, epoch, through.String(), next.String())
	return err
}

// Distrust clears the ready mark, unless the epoch has moved on.
func (s *Store) Distrust(ctx context.Context, epoch int64) error {
	_, err := s.run(ctx, distrustScript, []string{stateKey}, epoch)
	return err
}
