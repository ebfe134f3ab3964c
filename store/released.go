package store

import (
	"cmp"
	"context"
	"fmt"

	"roster/internal/stored"
	"roster/models"
)

// Roster itself has no use for the methods in this file. Release 1 exported them,
// so they stay for other programs.

var distrustScript = newScript("distrust")

// Distrust clears the ready mark, unless the epoch has moved on.
func (s *Store) Distrust(ctx context.Context, epoch int64) error {
	_, err := s.run(ctx, distrustScript, []string{stored.StateKey}, epoch)
	return err
}

// Trim removes the changes up to a version, unless the epoch has moved on.
func (s *Store) Trim(ctx context.Context, epoch int64, through models.Version) error {
	return s.trim(ctx, epoch, through.String(), through)
}

// ProvePrimary fails if writes must reach a replica, and none follows this server.
func (r *Recovery) ProvePrimary(ctx context.Context) error {
	if !r.store.awaitReplica {
		return nil
	}
	primary, err := r.store.primary(ctx)
	if err != nil {
		return r.store.refusal(err)
	}
	pipe := primary.Pipeline()
	step := pipe.Eval(ctx, markScript.source, []string{stored.StateKey}, r.token, r.steps+1, 0)
	wait := pipe.Do(ctx, "WAIT", 1, replicaWait.Milliseconds())
	_, _ = pipe.Exec(ctx) // each command carries its own error
	confirmed, err := wait.Int()
	if err = cmp.Or(step.Err(), err); err == nil && confirmed == 0 {
		err = fmt.Errorf("no replica confirmed the write within %s", replicaWait)
	}
	if err != nil {
		return r.store.refusal(err)
	}
	return nil
}

// SetChecked records that the backup, as of this epoch, is a copy of this Redis.
func (r *Recovery) SetChecked(ctx context.Context, epoch int64) error {
	return r.mark(ctx, nil, "checked", epoch)
}

// PutBack writes accounts and tombstones into Redis, in order, with their own versions.
func (r *Recovery) PutBack(ctx context.Context, rows []Change) error {
	return r.PutBackDocuments(ctx, mapped(rows, func(row Change) stored.Account {
		return stored.Account{Account: row.Account, Deleted: row.Deleted}
	}))
}
