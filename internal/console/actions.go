package console

import (
	"context"
	"slices"

	"github.com/gin-gonic/gin"

	"roster/internal/accounts"
	"roster/internal/desk"
	"roster/internal/stored"
)

// An Action changes an account. Each has a page that says what it does, and asks first.
type Action struct {
	// Name is in the address. Title and About are ids of messages.
	Name, Title, About string
	// Field is the name of the form's input besides the reason, or "".
	Field  string
	Danger bool
	// suits is nil for an action that suits every account.
	suits func(desk.Account) bool
	do    func(request) error
}

// request is what an action is carried out with.
type request struct {
	ctx context.Context
	accounts.Operator
	desk           *desk.Desk
	id, who, typed string
	// resetToken is where an action leaves a token to be shown.
	resetToken *string
}

func (r request) change(change accounts.Change) error {
	_, err := r.Change(r.ctx, r.who, change)
	return err
}

func setting(change accounts.Change) func(request) error {
	return func(r request) error { return r.change(change) }
}

func hasFactor(a desk.Account) bool { return a.Passkeys > 0 || a.HasTOTP }

var actions = []Action{
	{
		Name: "set-email", Title: "action.set_email", About: "action.set_email_about", Field: "email",
		do: func(r request) error { return r.change(accounts.Change{Email: &r.typed}) },
	},
	{
		Name: "verify-email", Title: "action.verify_email", About: "action.verify_email_about",
		suits: func(a desk.Account) bool { return !a.EmailVerified && !stored.IsNoEmail(a.Email) },
		do:    setting(accounts.Change{EmailVerified: new(true)}),
	},
	{
		Name: "rename", Title: "action.rename", About: "action.rename_about", Field: "username",
		do: func(r request) error { return r.change(accounts.Change{Username: &r.typed}) },
	},
	{
		Name: "reset-link", Title: "action.reset_link", About: "action.reset_link_about",
		suits: func(a desk.Account) bool { return !a.Disabled },
		do: func(r request) (err error) {
			*r.resetToken, err = r.NewResetToken(r.ctx, r.who)
			return err
		},
	},
	{
		Name: "promote", Title: "action.promote", About: "action.promote_about",
		suits: func(a desk.Account) bool { return !a.Admin && hasFactor(a) },
		do:    setting(accounts.Change{Admin: new(true)}),
	},
	{
		Name: "enable", Title: "action.enable", About: "action.enable_about",
		suits: func(a desk.Account) bool { return a.Disabled },
		do:    setting(accounts.Change{Disabled: new(false)}),
	},
	{
		Name: "demote", Title: "action.demote", About: "action.demote_about", Danger: true,
		suits: func(a desk.Account) bool { return a.Admin },
		do:    setting(accounts.Change{Admin: new(false)}),
	},
	{
		Name: "sign-out", Title: "action.sign_out", About: "action.sign_out_about", Danger: true,
		do: func(r request) error { return r.SignOut(r.ctx, r.who) },
	},
	{
		Name: "reset-factors", Title: "action.reset_factors", About: "action.reset_factors_about", Danger: true, suits: hasFactor,
		do: func(r request) error { return r.ResetFactors(r.ctx, r.who) },
	},
	{
		Name: "disable", Title: "action.disable", About: "action.disable_about", Danger: true,
		suits: func(a desk.Account) bool { return !a.Disabled },
		do:    setting(accounts.Change{Disabled: new(true)}),
	},
	{
		Name: "delete", Title: "action.delete", About: "action.delete_about", Danger: true,
		do: func(r request) error { return r.Remove(r.ctx, r.who) },
	},
}

// revive is the only action on a deleted account.
var revive = Action{
	Name: "revive", Title: "action.revive", About: "action.revive_about", Field: "row",
	do: func(r request) error { return r.desk.Revive(r.ctx, r.Operator, r.id, r.typed) },
}

// IsOwn reports whether the account is the operator's. The console does not change that
// one, since the account page asks for the password first.
func (p *Page) IsOwn() bool { return p.Account.ID == p.Operator.ID }

func offered(page *Page) []Action {
	return slices.DeleteFunc(slices.Clone(actions), func(action Action) bool {
		return page.IsOwn() || action.suits != nil && !action.suits(page.Account)
	})
}

// withAction loads the route's account and action. The account may have been deleted or
// brought back, in another tab or by the first of two clicks.
func (k console) withAction(c *gin.Context, page *Page, use func() error) error {
	all := append(slices.Clip(actions), revive)
	at := slices.IndexFunc(all, func(action Action) bool { return action.Name == c.Param("action") })
	switch _, err := k.load(c, page); {
	case err != nil:
		return err
	case at < 0 || page.IsOwn():
		return ErrNothingHere
	case page.Deleted != (all[at].Name == revive.Name):
		return k.site.Redirect(c, accountPath(page.Account.ID), "")
	}
	page.Action, page.Path = all[at], accountPath(page.Account.ID)+"/"+all[at].Name
	return use()
}

func (k console) ask(c *gin.Context, page *Page) error {
	return k.withAction(c, page, func() error { return k.site.Show(c, "console_action", page, nil) })
}

func (k console) act(c *gin.Context, page *Page) error {
	return k.withAction(c, page, func() error {
		var token string
		form := c.Request.PostForm
		operator := k.Accounts.As(stored.Actor(stored.ConsoleActor+page.Operator.ID), k.site.ClientAddress(c), form.Get("reason"))
		err := page.Action.do(request{c.Request.Context(), operator, k.Desk, page.Account.ID, "id:" + page.Account.ID, form.Get(page.Action.Field), &token})
		if err == nil && token == "" {
			return k.site.Redirect(c, accountPath(page.Account.ID), "notice.done")
		}
		if err == nil {
			page.Link, page.Path = k.ResetURL(token), ""
		}
		return k.site.Show(c, "console_action", page, err)
	})
}
