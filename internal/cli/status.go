package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"roster/internal/app"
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

	WebhookLagSeconds float64 `json:"webhook_lag_seconds,omitempty"`
	WebhookFailure    string  `json:"webhook_failure,omitempty"`
}

// Run needs only Redis, since the backlog matters most while MySQL is down.
func (c statusCommand) Run(ctx context.Context, in invocation) error {
	return in.withStores(ctx, func(a *app.App) error {
		state, err := a.Desk.State(ctx)
		if err != nil {
			return err
		}
		redis, backup := state.Redis, state.Backup
		// Until a recovery, the tables may be missing or of an older release, which is no trouble.
		if state.BackupErr != nil {
			if pingErr := a.PingBackup(ctx); pingErr != nil || redis.Ready {
				in.log.Warn(cmp.Or(pingErr, state.BackupErr).Error())
			}
		}
		if redis.Format > 0 && redis.Format < models.Format {
			in.log.Warn("the stores are of an older release: `roster serve` or `roster restore` upgrades them", "format", redis.Format)
		}
		age := state.BacklogAge()
		s := status{
			Ready: redis.Ready, Accounts: redis.Accounts, Backlog: redis.Backlog, BacklogAgeSeconds: age.Seconds(),
			WritesRefused: redis.Refusal.Sentence(), RefillOpen: backup.RefillOpen,
			BackupBlockedBy: backup.BlockedBy, BackupBlockedReason: backup.BlockedReason,
			WebhookLagSeconds: state.Webhook.Age.Seconds(), WebhookFailure: state.Webhook.Failure,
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
	if s.WebhookLagSeconds > 0 || s.WebhookFailure != "" {
		lines += strings.TrimSpace(fmt.Sprintf("webhooks are %.0f s behind. %s", s.WebhookLagSeconds, s.WebhookFailure)) + "\n"
	}
	return lines
}
