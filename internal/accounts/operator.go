package accounts

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"time"

	"roster/internal/input"
	"roster/internal/mail"
	"roster/internal/stored"
	"roster/models"
	"roster/store"
)

// Operator makes changes to other people's accounts, for the commands, the admin API
// and the console. Each method's who is as for [Service.Identify].
type Operator struct {
	service *Service
	caller  Caller
	// badReason refuses every change.
	badReason error
}

// As returns the operator whom the events will name. The address may be zero, and the reason "".
func (s *Service) As(actor stored.Actor, address netip.Addr, typedReason string) Operator {
	reason, refusal := input.Reason(typedReason)
	return Operator{s, Caller{Address: address, actor: actor, reason: reason}, models.Invalid(refusal)}
}

// MayUseConsole reports whether a session is of a promoted account, and began with a second step.
func (s *Service) MayUseConsole(ctx context.Context, me SignedIn) (bool, error) {
	if !me.TwoStep {
		return false, nil
	}
	account, err := s.own(ctx, me)
	return account.Details.Admin && me.hasPresentFactor(account), err
}

func (o Operator) find(ctx context.Context, who string) (stored.Account, error) {
	if o.badReason != nil {
		return stored.Account{}, o.badReason
	}
	return o.service.Identify(ctx, who)
}

func permitFor(account stored.Account) permit {
	return permit{account: account.Account, lapsed: errNoAccount}
}

func (o Operator) edit(ctx context.Context, who string, change func(*stored.Commit) error) (stored.Account, error) {
	account, err := o.find(ctx, who)
	if err != nil {
		return account, err
	}
	return o.service.edit(ctx, o.caller, permitFor(account), change)
}

// Remove deletes an account, and frees its name and email.
func (o Operator) Remove(ctx context.Context, who string) error {
	account, err := o.find(ctx, who)
	if err != nil {
		return err
	}
	return o.service.remove(ctx, o.caller, permitFor(account))
}

// SignOut ends all of an account's sessions and links. It does so by a new stamp,
// which the backup keeps, so that no rollback of Redis brings them back.
func (o Operator) SignOut(ctx context.Context, who string) error {
	_, err := o.edit(ctx, who, func(commit *stored.Commit) error {
		commit.After.Restamp()
		commit.Event.Type = stored.SignedOut
		return nil
	})
	return err
}

// ResetFactors removes an account's passkeys and authenticator app, and signs it out.
func (o Operator) ResetFactors(ctx context.Context, who string) error {
	_, err := o.edit(ctx, who, func(commit *stored.Commit) error {
		if commit.Before.Details.Count() > 0 {
			commit.After.Details.Factors = stored.Factors{}
			commit.After.Restamp()
			commit.Event.Type = stored.FactorsReset
			commit.Mail = []stored.Mail{mail.New(mail.FactorsReset, commit.After.Account, "")}
		}
		return nil
	})
	return err
}

const (
	// handedOver is the purpose of a reset link that no mail carries.
	handedOver     mail.Kind = "handed_over"
	handedOverLife           = 24 * time.Hour
)

// NewResetToken returns the token of a link that sets the account's password.
func (o Operator) NewResetToken(ctx context.Context, who string) (string, error) {
	// The event comes first, so that there is no link of which the history does not tell.
	account, err := o.edit(ctx, who, func(commit *stored.Commit) error {
		if commit.Event.Type = stored.ResetLinkCreated; commit.Before.Disabled {
			return errDisabled
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	token, now := stored.NewToken(account.UsernameKey), time.Now()
	added, err := o.service.store.AddGrant(ctx, store.Links, account.UsernameKey, store.Grant{
		ID: stored.Digest(token), Purpose: string(handedOver), AccountID: account.ID, Stamp: account.Stamp, EmailKey: account.EmailKey,
		Created: now.Unix(), Expires: now.Add(handedOverLife).Unix(),
	})
	if !added {
		return "", cmp.Or(err, error(models.Busy(errors.New("the account changed while its link was made"))))
	}
	return token, nil
}
