package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"roster/internal/app"
	"roster/internal/desk"
)

type listUsers struct {
	Search string `placeholder:"TEXT" help:"An id, or the start of a username or an email."`
	Since  string `placeholder:"DATE" help:"Only those made since then, such as 2030-01-31 (in UTC) or 2030-01-31T12:00:00+01:00."`
	Limit  int    `default:"50" placeholder:"N" help:"The most to list. Default: 50."`
	JSON   bool   `name:"json" help:"Print a line of JSON for each."`
}

func (c listUsers) Run(ctx context.Context, in invocation) error {
	query := desk.Query{Text: c.Search}
	if c.Limit < 1 {
		return errors.New("--limit must be at least 1")
	}
	if c.Since != "" {
		var err error
		if query.Since, err = time.Parse(time.DateOnly, c.Since); err != nil && query.Since.UnmarshalText([]byte(c.Since)) != nil {
			return fmt.Errorf("--since must be like 2030-01-31 or 2030-01-31T12:00:00Z, and is %q", c.Since)
		}
	}
	return in.withAccounts(ctx, func(a *app.App) error {
		for left := c.Limit; left > 0; {
			query.Limit = min(left, desk.MaxLimit)
			found, err := a.Desk.Search(ctx, query)
			if err != nil {
				return err
			}
			if found.Lag != "" {
				in.log.Warn("the backup is " + string(found.Lag) + ", so the list may lack accounts; a whole username, email or id is always found")
			}
			if err := c.print(in, found.Accounts, query.Cursor == ""); err != nil || found.Next == "" {
				return err
			}
			query.Cursor, left = found.Next, left-len(found.Accounts)
		}
		in.log.Info("there are more: raise --limit to see them")
		return nil
	})
}

func (c listUsers) print(in invocation, accounts []desk.Account, isFirstPage bool) error {
	table := tabwriter.NewWriter(in.stdout, 0, 0, 2, ' ', 0)
	if isFirstPage && !c.JSON {
		_, _ = fmt.Fprintln(table, "ID\tCREATED\tUSERNAME\tEMAIL\tSTATE") // Flush reports any failure
	}
	for _, account := range accounts {
		if !c.JSON {
			_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", account.ID, account.CreatedAt.Format(time.RFC3339), account.Username, account.Email, stateOf(account))
		} else if err := printJSON(in.stdout, account, ""); err != nil {
			return err
		}
	}
	return table.Flush()
}

func stateOf(account desk.Account) string {
	words := []string{"unverified"}
	if account.EmailVerified {
		words[0] = "verified"
	}
	if account.Disabled {
		words = append(words, "disabled")
	}
	if account.Admin {
		words = append(words, "admin")
	}
	return strings.Join(words, ",")
}
