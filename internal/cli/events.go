package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"roster/internal/app"
	"roster/internal/desk"
	"roster/internal/stored"
	"roster/models"
)

const followEvery = 500 * time.Millisecond

type eventsCommand struct {
	Who    string `arg:"" optional:"" help:"One account's username, its email, or id:ID. A deleted account has only its id."`
	Follow bool   `help:"Go on printing new events."`
	JSON   bool   `name:"json" help:"Print a line of JSON for each."`
}

func (c eventsCommand) Run(ctx context.Context, in invocation) error {
	return in.withAccounts(ctx, func(a *app.App) error {
		// The server could not start until this command had ended.
		if c.Follow && a.OwnsDataFolder() {
			return errors.New("with the embedded stores, --follow needs `roster serve` to be running")
		}
		accountID, err := c.accountID(ctx, a)
		if err != nil {
			return fmt.Errorf("%s: %w", c.Who, err)
		}
		for after := ""; ; {
			feed, err := a.Desk.Events(ctx, after, accountID, desk.MaxLimit)
			if c.Follow && ctx.Err() != nil {
				return nil
			}
			if err == nil {
				after, err = feed.Next, c.print(in, feed.Events)
			} else if c.Follow && after != "" && models.CodeOf(err) == models.CodeUnavailable {
				in.log.Debug("waiting for the stores", "error", err)
				err = nil
			}
			if caughtUp := len(feed.Events) < desk.MaxLimit; err != nil || caughtUp && !c.Follow {
				return err
			} else if caughtUp {
				time.Sleep(followEvery)
			}
		}
	})
}

func (c eventsCommand) accountID(ctx context.Context, a *app.App) (string, error) {
	if c.Who == "" {
		return "", nil
	}
	account, err := a.Accounts.Identify(ctx, c.Who)
	if id, isID := strings.CutPrefix(c.Who, "id:"); isID && models.CodeOf(err) == models.CodeNotFound {
		if deleted, err := a.Accounts.IsDeleted(ctx, id); deleted || err != nil {
			return id, err
		}
	}
	return account.ID, err
}

func (c eventsCommand) print(in invocation, events []stored.Published) (err error) {
	for _, event := range events {
		if c.JSON {
			err = printJSON(in.stdout, event, "")
		} else {
			err = in.printf("%s\n", describeEvent(event))
		}
		if err != nil {
			break
		}
	}
	return err
}

// describeEvent quotes what people have typed, so that it cannot pose as more of the line.
func describeEvent(event stored.Published) string {
	data := event.Data
	line := fmt.Sprintf("%s  %s  id:%s", event.Timestamp.Format(time.RFC3339), event.Type, data.AccountID)
	if data.Snapshot != nil {
		line += "  " + data.Username
		if data.PreviousUsername != "" {
			line += "  was " + data.PreviousUsername
		}
		if data.PreviousEmail != "" {
			line += "  " + data.PreviousEmail + " -> " + data.Email
		}
	}
	line += "  by " + string(data.Actor)
	if data.Address != "" {
		line += " from " + data.Address
	}
	if data.Reason != "" {
		line += fmt.Sprintf("  %q", data.Reason)
	}
	return line
}
