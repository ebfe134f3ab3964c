package store

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"roster/models"
)

var (
	beginScript   = newScript("marks", "recovery_begin")
	leaseScript   = newScript("recovery_lease")
	markScript    = newScript("require_recovery", "recovery_mark")
	dropScript    = newScript("require_recovery", "recovery_drop")
	putBackScript = newScript("require_recovery", "recovery_put_back")
	finishScript  = newScript("require_recovery", "recovery_finish")

	recoveryReadScript = newScript("require_recovery", "read")
	recoveryScanScript = newScript("require_recovery", "scan")
)

// Recovery is the right to change a record that is not ready. It ends, and its
// methods fail, when Redis is flushed, restarted or replaced, or when another
// recovery takes over. Only Lease may be called concurrently.
type Recovery struct {
	view
	// Marks are as the recovery found them.
	Marks Marks

	store *Store
	token string
	step  int64
}

// BeginRecovery returns nil if the record is ready, or if another recovery's
// lease is running.
func (s *Store) BeginRecovery(ctx context.Context, lease time.Duration) (*Recovery, error) {
	reply, err := s.run(ctx, beginScript, []string{stateKey, changesKey}, rand.Text(), lease.Milliseconds())
	if err != nil || len(reply) == 0 {
		return nil, err
	}
	marks, err := parseMarks(reply)
	if err != nil {
		return nil, err
	}
	r := &Recovery{Marks: marks, store: s, token: reply[markCount]}
	r.view = view{readScript: recoveryReadScript, scanScript: recoveryScanScript, run: r.runStep}
	return r, nil
}

func (r *Recovery) runStep(ctx context.Context, script script, keys []string, args ...any) ([]string, error) {
	r.step++
	return r.store.run(ctx, script, keys, append(args, r.token, r.step)...)
}

func (r *Recovery) mark(ctx context.Context, fieldsAndValues ...any) error {
	_, err := r.runStep(ctx, markScript, []string{stateKey}, fieldsAndValues...)
	return err
}

// Lease keeps other instances from taking over for a while. Zero invites them to.
func (r *Recovery) Lease(ctx context.Context, lease time.Duration) error {
	_, err := r.store.run(ctx, leaseScript, []string{stateKey}, r.token, lease.Milliseconds())
	return err
}

// ProvePrimary fails if writes must reach a replica, and none follows this
// server. A primary that has been replaced, and does not know it yet, has none.
func (r *Recovery) ProvePrimary(ctx context.Context) error {
	if !r.store.awaitReplica {
		return nil
	}
	r.step++
	result, unreplicated := r.store.runAndReplicate(ctx, markScript, []string{stateKey}, []any{"epoch", r.Marks.Epoch, r.token, r.step})
	if err := errors.Join(result.Err(), unreplicated); err != nil {
		return refusal(err)
	}
	return nil
}

// StartEpoch records the epoch that the backup has already been raised to.
func (r *Recovery) StartEpoch(ctx context.Context, epoch int64, installation string) error {
	return r.mark(ctx, "epoch", epoch, "installation", installation, "format", models.Format)
}

// SetChecked records that the backup, as of this epoch, is a copy of this Redis.
func (r *Recovery) SetChecked(ctx context.Context, epoch int64) error {
	return r.mark(ctx, "checked", epoch)
}

// Clear drops the accounts, the emails and the change stream. It first sets
// marks that make any later recovery start by clearing again.
func (r *Recovery) Clear(ctx context.Context) error {
	if err := r.mark(ctx, "checked", -1, "last", "0-0", "trimmed", "0-0", "accounts", 0); err != nil {
		return err
	}
	if err := r.drop(ctx, changesKey, idsKey); err != nil {
		return err
	}
	for _, prefix := range []string{accountPrefix, emailPrefix} {
		// The embedded Redis's SCAN skips keys when others are deleted under it.
		for found := true; found; {
			found = false
			err := r.scan(ctx, prefix, func(rests []string) error {
				found = true
				return r.drop(ctx, mapped(rests, func(rest string) string { return prefix + rest })...)
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Recovery) drop(ctx context.Context, keys ...string) error {
	_, err := r.runStep(ctx, dropScript, append([]string{stateKey}, keys...))
	return err
}

// PutBack writes the backup's rows into Redis, in order, with their own versions.
func (r *Recovery) PutBack(ctx context.Context, rows []Change) error {
	names := make([]string, len(rows))
	for i, row := range rows {
		names[i] = row.UsernameKey
	}
	// A script must be told all its keys, the replaced accounts' emails too.
	replaced, err := r.Accounts(ctx, names...)
	if err != nil {
		return err
	}
	keys := append(make([]string, 0, 2+3*len(rows)), stateKey, idsKey)
	args := make([]any, 0, 3*len(rows)+2)
	for i, row := range rows {
		oldEmail := row.EmailKey
		if replaced[i] != nil {
			oldEmail = replaced[i].EmailKey
		}
		var encoded []byte
		if !row.Deleted {
			s := snapshotOf(row.Account)
			s.Version = row.Version.String()
			encoded = s.encode()
		}
		keys = append(keys, accountKey(row.UsernameKey), emailKey(row.EmailKey), emailKey(oldEmail))
		args = append(args, row.UsernameKey, row.ID, encoded)
	}
	_, err = r.runStep(ctx, putBackScript, keys, args...)
	return err
}

// Finish makes the record ready. applied is the newest version in the backup.
func (r *Recovery) Finish(ctx context.Context, applied models.Version) error {
	_, err := r.runStep(ctx, finishScript, []string{stateKey}, applied.String())
	return err
}
