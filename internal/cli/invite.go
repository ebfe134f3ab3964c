package cli

import (
	"context"
	"time"

	"roster/internal/admission"
	"roster/internal/app"
)

type inviteCommand struct {
	Email   string        `placeholder:"ADDRESS" help:"The only address that may use it. Default: any."`
	Uses    int           `default:"1" help:"How many accounts it may create."`
	Expires time.Duration `default:"168h" help:"How long it works."`
}

func (c inviteCommand) Run(ctx context.Context, in invocation) error {
	return in.withAccounts(ctx, func(a *app.App) error {
		token, err := a.Accounts.Invite(ctx, c.Email, c.Uses, time.Now().Add(c.Expires))
		if err != nil {
			return err
		}
		if in.config.Admission.SignUps != admission.ByInvitation {
			in.log.Warn("an invitation counts only where `serve` has --signups invite")
		}
		return in.printf("%s\n", a.Desk.InvitationURL(token))
	})
}
