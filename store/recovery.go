package store

import (
	"context"
	"crypto/rand"
	"time"

	"roster/internal/stored"
	"roster/models"
)

var (
	beginScript           = newScript("lib_positions", "lib_claims", "lib_describe", "recovery_begin")
	leaseScript           = newScript("recovery_lease")
	markScript            = newScript("require_recovery", "recovery_mark")
	finishScript          = newScript("require_recovery", "lib_positions", "recovery_finish")
	epochScript           = newScript("require_recovery", "recovery_epoch")
	recoveryBacklogScript = newScript("require_recovery", "lib_positions", "lib_claims", "lib_describe", "changes_read")
)

// Recovery is the right to change a record that is not ready. It ends, and its
// methods fail, when Redis is flushed, restarted, rolled back or replaced, or when
// another recovery takes over. Only Lease may be called concurrently.
type Recovery struct {
	view
	// Marks are as the recovery found them.
	Marks Marks

	found stored.State
	store *Store
	token string
	steps int64 // that have succeeded
}

// BeginRecovery returns nil if the record is ready, or if another recovery's
// lease is running.
func (s *Store) BeginRecovery(ctx context.Context, lease time.Duration) (*Recovery, error) {
	reply, err := s.run(ctx, beginScript, describeKeys, rand.Text(), lease.Milliseconds())
	if err != nil || len(reply) == 0 {
		return nil, err
	}
	found, err := s.parseState(reply[0])
	if err != nil {
		return nil, err
	}
	r := &Recovery{Marks: marksOf(found), found: found, store: s, token: reply[1]}
	r.view = view{viewScripts: recoveryScripts, run: r.runStep}
	return r, nil
}

// Found returns the state in which the recovery found Redis, and the lowest epoch
// that it may start: above Redis's own, and above any that this Store refuses.
func (r *Recovery) Found() (_ stored.State, lowestEpoch int64) {
	return r.found, max(r.found.Epoch+1, r.store.lowestEpoch.Load())
}

func (r *Recovery) runStep(ctx context.Context, script script, keys []string, args ...any) ([]string, error) {
	reply, err := r.store.run(ctx, script, keys, append(args, r.token, r.steps+1)...)
	if err == nil {
		r.steps++
	}
	return reply, err
}

// mark sets fields of the state hash, and drops keys in the same step.
func (r *Recovery) mark(ctx context.Context, drop []string, fieldsAndValues ...any) error {
	_, err := r.runStep(ctx, markScript, append([]string{stored.StateKey}, drop...), fieldsAndValues...)
	return err
}

// Lease keeps other instances from taking over for a while. Zero invites them to.
func (r *Recovery) Lease(ctx context.Context, lease time.Duration) error {
	_, err := r.store.run(ctx, leaseScript, []string{stored.StateKey}, r.token, lease.Milliseconds())
	return err
}

// StartEpoch records the epoch that the backup has already been raised to. If
// Redis holds an older format, it also upgrades that.
func (r *Recovery) StartEpoch(ctx context.Context, epoch int64, installation string) error {
	oldKeys, err := r.runStep(ctx, epochScript, []string{stored.StateKey, stored.Format1IDsKey}, epoch, installation, models.Format)
	if err != nil || len(oldKeys) == 0 {
		return err
	}
	return r.upgrade(ctx)
}

// Backlog is [Store.Backlog] during the recovery.
func (r *Recovery) Backlog(ctx context.Context, backup stored.Progress, limit int) (stored.Backlog, error) {
	return r.store.readBacklog(ctx, r.runStep, recoveryBacklogScript, backup, limit)
}

// MoveTo says that Redis now holds the history up to a position, and no more.
func (r *Recovery) MoveTo(ctx context.Context, position stored.Position) error {
	version := position.Version.String()
	return r.mark(ctx, []string{stored.ChangesKey}, "last", version, "last_id", position.ID, "trimmed", version)
}

// Finish makes the record ready. applied is the newest version in the backup.
func (r *Recovery) Finish(ctx context.Context, applied models.Version) error {
	_, err := r.runStep(ctx, finishScript, []string{stored.StateKey}, applied.String())
	return err
}
