package accounts

import (
	"cmp"
	"context"

	"roster/internal/input"
	"roster/internal/mail"
	"roster/internal/stored"
	"roster/models"
)

// Change is what an operator sets. A nil field stays as it is.
type Change struct {
	Username      *string `json:"username"`
	Email         *string `json:"email"`
	EmailVerified *bool   `json:"email_verified"`
	Disabled      *bool   `json:"disabled"`
	Admin         *bool   `json:"admin"`
}

var errNoFactor = models.Invalid(&models.FieldError{Field: "admin", Reason: "admin.needs_factor"})

// Change applies each part in a commit of its own, so that each has its own event.
// It checks them all first. Only a race or an outage can stop it half way, and it can
// then be repeated.
func (o Operator) Change(ctx context.Context, who string, change Change) (stored.Account, error) {
	account, err := o.find(ctx, who)
	if err != nil {
		return account, err
	}
	name, email, err := o.check(ctx, account, change)
	apply := func(wanted bool, part func(*stored.Commit) error) {
		if wanted && err == nil {
			account, err = o.service.edit(ctx, o.caller, permitFor(account), part)
		}
	}
	// This is first, because barring an account cannot wait.
	apply(change.Disabled != nil, func(commit *stored.Commit) error {
		if setFlag(commit, &commit.After.Disabled, *change.Disabled, stored.Disabled, stored.Enabled); *change.Disabled {
			commit.After.Restamp()
		}
		return nil
	})
	if change.Username != nil && err == nil {
		account, err = o.service.rename(ctx, o.caller, permitFor(account), name, func(*stored.Commit) error { return nil })
	}
	apply(change.Email != nil, func(commit *stored.Commit) error {
		setEmail(commit, email, change.EmailVerified != nil && *change.EmailVerified)
		return nil
	})
	apply(change.EmailVerified != nil, func(commit *stored.Commit) error {
		setFlag(commit, &commit.After.EmailVerified, *change.EmailVerified, stored.EmailVerified, stored.EmailUnverified)
		return nil
	})
	apply(change.Admin != nil, func(commit *stored.Commit) error {
		setFlag(commit, &commit.After.Details.Admin, *change.Admin, stored.Promoted, stored.Demoted)
		return checkPromotion(*commit.Before, change)
	})
	return account, err
}

// check applies the rules of a sign-up to what is new. A name or an email that the
// account already has may be from before those rules.
func (o Operator) check(ctx context.Context, account stored.Account, change Change) (name, email models.Name, err error) {
	name, email = models.Name{Typed: account.Username, Key: account.UsernameKey}, models.Name{Typed: account.Email, Key: account.EmailKey}
	var nameErr, emailErr *models.FieldError
	var lookAlikes []stored.ClaimKey
	if change.Username != nil && *change.Username != account.Username {
		name, nameErr = input.Username(*change.Username)
		lookAlikes = stored.LookAlikes(name)
	}
	if change.Email != nil && *change.Email != account.Email {
		email, emailErr = o.service.parseNewEmail(*change.Email)
	}
	if change.EmailVerified != nil && *change.EmailVerified && stored.IsNoEmail(email.Key) {
		emailErr = cmp.Or(emailErr, &models.FieldError{Field: "email", Reason: "email.required"})
	}
	err = cmp.Or(models.Invalid(nameErr, emailErr), checkPromotion(account, change))
	if err != nil || change.Username == nil && change.Email == nil {
		return name, email, err
	}
	found, err := o.service.obstaclesFor(ctx, account.UsernameKey, name.Key, email.Key, lookAlikes)
	if email.Key == account.EmailKey {
		found.EmailOwner = ""
	}
	return name, email, cmp.Or(err, found.conflict())
}

func checkPromotion(account stored.Account, change Change) error {
	if change.Admin != nil && *change.Admin && account.Details.Count() == 0 {
		return errNoFactor
	}
	return nil
}

// setFlag shows no event for a flag that already has the value.
func setFlag(commit *stored.Commit, flag *bool, value bool, on, off stored.EventType) {
	switch {
	case *flag == value:
	case value:
		commit.Event.Type = on
	default:
		commit.Event.Type = off
	}
	*flag = value
}

// setEmail ends every undo link and sends none, since the old mailbox may be a stranger's by now.
func setEmail(commit *stored.Commit, email models.Name, verified bool) {
	before, after := commit.Before, &commit.After
	if email.Typed == before.Email {
		return
	}
	after.Email, after.EmailKey = email.Typed, email.Key
	commit.Event.Type, commit.Event.PreviousEmail = stored.EmailChanged, before.Email
	if email.Key == before.EmailKey {
		return
	}
	after.EmailVerified, after.Details.FormerEmails = verified, nil
	commit.Mail = []stored.Mail{mail.New(mail.EmailChanged, before.Account, "")}
	if !verified {
		commit.Mail = append(commit.Mail, mail.New(mail.Verify, after.Account, ""))
	}
}
