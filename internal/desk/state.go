package desk

import (
	"context"
	"time"

	"roster/internal/stored"
	"roster/internal/webhooks"
)

// State is how the system is doing.
type State struct {
	Redis       stored.State
	WaitingMail int64
	// BackupErr is why Backup and Webhook are not known, or nil.
	BackupErr error
	Backup    stored.BackupStatus
	Webhook   webhooks.Lag
}

// BacklogAge is that of the oldest change which the backup lacks.
func (s State) BacklogAge() time.Duration {
	return time.Duration(s.Redis.BacklogMillis) * time.Millisecond
}

// State needs only Redis, since the backlog matters most while MySQL is down.
func (d *Desk) State(ctx context.Context) (state State, err error) {
	// The backup comes first, since it may show that Redis is not ready.
	briefly, cancel := context.WithTimeout(ctx, searchWithin)
	defer cancel()
	if state.Backup, state.BackupErr = d.Backup.Status(briefly); state.BackupErr == nil {
		state.Webhook, state.BackupErr = d.Webhooks.Lag(briefly)
	}
	if state.Redis, err = d.Store.State(ctx, stored.Progress{}); err != nil {
		return state, err
	}
	stalled := state.BackupErr != nil || state.Backup.BlockedBy != ""
	if stalled && state.Redis.Ready && state.Redis.Refusal == "" && d.Accounts.WritesNeedBackup(state.Redis) {
		state.Redis.Refusal = stored.BackupStalled
	}
	state.WaitingMail, err = d.Store.Outbox().Len(ctx)
	return state, err
}
