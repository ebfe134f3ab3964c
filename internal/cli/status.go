package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"roster/internal/app"
	"roster/internal/stored"
	"roster/models"
)

type statusCommand struct {
	JSON bool `name:"json" help:"Print JSON."`
}

type status struct {
	Ready             bool    `json:"ready"`
	Accounts          int64   `json:"accounts"`
	Backlog           int64   `json:"backlog"`
	BacklogAgeSeconds float64 `json:"backlog_age_seconds"`

	WritesRefused       string `json:"writes_refused,omitempty"`
	RefillOpen          bool   `json:"refill_open,omitempty"`
	BackupBlockedBy     string `json:"backup_blocked_by,omitempty"`
	BackupBlockedReason string `json:"backup_blocked_reason,omitempty"`
}

// Run needs only Redis, since the backlog matters most while MySQL is down.
func (c statusCommand) Run(ctx context.Context, in invocation) error {
	return in.withStores(ctx, func(a *app.App) error {
		// This comes first, since the backup may show that Redis is not ready.
		var backup stored.BackupStatus
		pingErr := a.PingBackup(ctx)
		backupErr := pingErr
		if pingErr == nil {
			backup, backupErr = a.Backup.Status(ctx)
		}
		redis, err := a.Store.State(ctx, stored.Progress{})
		if err != nil {
			return err
		}
		// Before the first start there are no tables, which is no trouble.
		if pingErr != nil || backupErr != nil && redis.Ready {
			in.log.Warn(backupErr.Error())
		}
		if redis.Format > 0 && redis.Format < models.Format {
			in.log.Warn("the stores are of an older release: `roster serve` or `roster restore` upgrades them", "format", redis.Format)
		}
		if stalled := backupErr != nil || backup.BlockedBy != ""; stalled && redis.Ready && redis.Refusal == "" && a.Accounts.WritesNeedBackup(redis) {
			redis.Refusal = stored.BackupStalled
		}
		age := time.Duration(redis.BacklogMillis) * time.Millisecond
		s := status{
			Ready: redis.Ready, Accounts: redis.Accounts, Backlog: redis.Backlog, BacklogAgeSeconds: age.Seconds(),
			WritesRefused: redis.Refusal.Sentence(), RefillOpen: backup.RefillOpen,
			BackupBlockedBy: backup.BlockedBy, BackupBlockedReason: backup.BlockedReason,
		}
		if c.JSON {
			return json.NewEncoder(in.stdout).Encode(s)
		}
		return in.printf("ready:        %t\naccounts:     %d\nbacklog:      %d\nbacklog age:  %s\n%s", s.Ready, s.Accounts, s.Backlog, age, s.troubles())
	})
}

// troubles has a line for each thing that is wrong.
func (s status) troubles() (lines string) {
	if s.WritesRefused != "" {
		lines += s.WritesRefused + "\n"
	}
	if s.RefillOpen {
		lines += "the backup is being refilled from Redis\n"
	}
	if s.BackupBlockedBy != "" {
		lines += fmt.Sprintf("the backup is blocked, because MySQL rejects the row of %q (%s): change or delete that account\n",
			s.BackupBlockedBy, s.BackupBlockedReason)
	}
	return lines
}
