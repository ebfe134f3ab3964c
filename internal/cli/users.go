package cli

import (
	"context"
	"fmt"
	"net/netip"

	"roster/internal/accounts"
	"roster/internal/app"
	"roster/internal/desk"
	"roster/internal/stored"
)

type usersCommand struct {
	List         listUsers    `cmd:"" help:"List accounts, newest first."`
	Show         showUser     `cmd:"" help:"Print an account as JSON, without its password hash."`
	Export       exportUser   `cmd:"" help:"Print all that is held about one person, without secrets."`
	SetEmail     setEmail     `cmd:"" help:"Change an account's email at once, and mail a link to confirm it."`
	Rename       renameUser   `cmd:"" help:"Change an account's username."`
	ResetLink    resetLink    `cmd:"" help:"Print a link that sets the password, to hand over. It confirms no address."`
	SignOut      signOutUser  `cmd:"" help:"End an account's sessions and links."`
	ResetFactors resetFactors `cmd:"" help:"Remove an account's passkeys and authenticator app, and sign it out."`
	Promote      promoteUser  `cmd:"" help:"Let an account use the console. It needs a passkey or an authenticator app."`
	Demote       demoteUser   `cmd:"" help:"Take the console from an account."`
	Disable      disableUser  `cmd:"" help:"Bar an account from signing in, and end its sessions."`
	Enable       enableUser   `cmd:"" help:"Let a disabled account sign in again."`
	Delete       deleteUser   `cmd:"" help:"Delete an account, and free its name and email."`
}

type namedUser struct {
	Who string `arg:"" help:"The account's username, its email, or id:ID."`
}

type changedUser struct {
	namedUser
	Reason string `placeholder:"TEXT" help:"Why, for the account's history."`
}

type (
	showUser     struct{ namedUser }
	exportUser   struct{ namedUser }
	resetLink    struct{ changedUser }
	signOutUser  struct{ changedUser }
	resetFactors struct{ changedUser }
	promoteUser  struct{ changedUser }
	demoteUser   struct{ changedUser }
	disableUser  struct{ changedUser }
	enableUser   struct{ changedUser }
	deleteUser   struct{ changedUser }

	setEmail struct {
		changedUser
		Email string `arg:"" help:"The new address."`
	}
	renameUser struct {
		changedUser
		Name string `arg:"" help:"The new username."`
	}
)

func (c showUser) Run(ctx context.Context, in invocation) error {
	return c.with(ctx, in, func(a *app.App) error {
		account, err := a.Accounts.Identify(ctx, c.Who)
		if err != nil {
			return err
		}
		return printJSON(in.stdout, desk.Describe(account), "  ")
	})
}

func (c exportUser) Run(ctx context.Context, in invocation) error {
	return c.with(ctx, in, func(a *app.App) error {
		data, err := a.Desk.PersonalData(ctx, c.Who)
		if err != nil {
			return err
		}
		return printJSON(in.stdout, data, "  ")
	})
}

func (c resetLink) Run(ctx context.Context, in invocation) error {
	return c.with(ctx, in, func(a *app.App) error {
		token, err := c.operator(a).NewResetToken(ctx, c.Who)
		if err != nil {
			return err
		}
		return in.printf("%s\n", a.Desk.ResetURL(token))
	})
}

func (c setEmail) Run(ctx context.Context, in invocation) error {
	return c.set(ctx, in, "Changed the email of", accounts.Change{Email: &c.Email})
}

func (c renameUser) Run(ctx context.Context, in invocation) error {
	return c.set(ctx, in, "Renamed", accounts.Change{Username: &c.Name})
}

func (c promoteUser) Run(ctx context.Context, in invocation) error {
	return c.set(ctx, in, "Promoted", accounts.Change{Admin: new(true)})
}

func (c demoteUser) Run(ctx context.Context, in invocation) error {
	return c.set(ctx, in, "Demoted", accounts.Change{Admin: new(false)})
}

func (c disableUser) Run(ctx context.Context, in invocation) error {
	return c.set(ctx, in, "Disabled", accounts.Change{Disabled: new(true)})
}

func (c enableUser) Run(ctx context.Context, in invocation) error {
	return c.set(ctx, in, "Enabled", accounts.Change{Disabled: new(false)})
}

func (c signOutUser) Run(ctx context.Context, in invocation) error {
	return c.do(ctx, in, "Signed out", accounts.Operator.SignOut)
}

func (c resetFactors) Run(ctx context.Context, in invocation) error {
	return c.do(ctx, in, "Removed the factors of", accounts.Operator.ResetFactors)
}

func (c deleteUser) Run(ctx context.Context, in invocation) error {
	return c.do(ctx, in, "Deleted", accounts.Operator.Remove)
}

func (c changedUser) operator(a *app.App) accounts.Operator {
	return a.Accounts.As(stored.ByOperator, netip.Addr{}, c.Reason)
}

func (c changedUser) set(ctx context.Context, in invocation, done string, change accounts.Change) error {
	return c.do(ctx, in, done, func(operator accounts.Operator, ctx context.Context, who string) error {
		_, err := operator.Change(ctx, who, change)
		return err
	})
}

func (c changedUser) do(ctx context.Context, in invocation, done string, change func(accounts.Operator, context.Context, string) error) error {
	if err := c.with(ctx, in, func(a *app.App) error { return change(c.operator(a), ctx, c.Who) }); err != nil {
		return err
	}
	return in.printf("%s %s.\n", done, c.Who)
}

func (c namedUser) with(ctx context.Context, in invocation, use func(*app.App) error) error {
	return in.withAccounts(ctx, func(a *app.App) error {
		if err := use(a); err != nil {
			return fmt.Errorf("%s: %w", c.Who, err)
		}
		return nil
	})
}
