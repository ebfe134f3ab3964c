package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"roster/internal/stored"
	"roster/models"
)

var (
	lostReadScript    = newScript("require_ready", "lib_positions", "lost_read")
	lostPutBackScript = newScript("require_ready", "lost_put_back")
)

// noteMissing remembers a name whose account could not be read, so that it is
// put back first. If too many wait, the search of the claims finds the rest.
func (s *Store) noteMissing(name string) {
	select {
	case s.missing <- name:
	default:
	}
}

// Losses looks at the accounts that reads have missed since the last call. Unless
// cursor is "", it also searches a page of the claims.
func (s *Store) Losses(ctx context.Context, cursor string) (stored.Losses, error) {
	args := []any{stored.AccountPrefix, cursor, pageSize}
	missed := len(s.missing)
	for range missed {
		select {
		case name := <-s.missing:
			args = append(args, name)
		default: // another caller took it
		}
	}
	if cursor == "" && missed == 0 {
		return stored.Losses{}, nil
	}
	reply, err := s.run(ctx, lostReadScript, []string{stored.StateKey, stored.ClaimsKey}, args...)
	if err != nil {
		return stored.Losses{}, err
	}
	losses := stored.Losses{IDs: map[string]string{}, NextCursor: reply[3], EvictionPolicy: reply[4]}
	var epochErr, repairsErr error
	losses.Epoch, epochErr = strconv.ParseInt(reply[0], 10, 64)
	losses.Repairs, repairsErr = strconv.ParseInt(reply[1], 10, 64)
	if err := errors.Join(epochErr, repairsErr, losses.Last.UnmarshalText([]byte(reply[2]))); err != nil {
		return stored.Losses{}, models.Unavailable(fmt.Errorf("read %s: %w", stored.StateKey, err))
	}
	for pair := range slices.Chunk(reply[5:], 2) {
		losses.IDs[pair[0]] = pair[1]
	}
	return losses, nil
}

// PutBackLost writes the rows of lost accounts, and returns the names that it put
// back. The backup must have reached losses.Last before the rows were read.
func (s *Store) PutBackLost(ctx context.Context, losses stored.Losses, rows []stored.Account) ([]string, error) {
	keys, args := []string{stored.StateKey, stored.ClaimsKey}, []any{losses.Epoch, losses.Repairs}
	for _, row := range rows {
		keys, args = append(keys, accountKey(row.UsernameKey)), append(args, row.UsernameKey, row.ID, row.JSON())
	}
	return s.run(ctx, lostPutBackScript, keys, args...)
}
