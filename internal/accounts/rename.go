package accounts

import (
	"cmp"
	"context"
	"slices"
	"time"

	"roster/internal/input"
	"roster/internal/mail"
	"roster/internal/stored"
	"roster/models"
)

const (
	// nameHold is how long a former name is kept for its account.
	nameHold = 30 * 24 * time.Hour
	// maxFormerNames keeps one account from holding any number of names.
	maxFormerNames = 10
)

var errNameFixed = refuseField(models.CodeForbidden, "username", "username.fixed")

// Renaming says whether a user may change their own name.
type Renaming struct {
	Offered bool
	// From is the time to wait for, or the zero time.
	From time.Time
}

func (s *Service) renaming(account stored.Account) Renaming {
	from := time.Unix(account.Details.Renamed, 0).Add(s.config.RenameEvery)
	if account.Details.NameMadeUp || from.Before(time.Now()) {
		from = time.Time{}
	}
	return Renaming{account.Details.NameMadeUp || s.config.RenameEvery > 0, from}
}

// Renaming is for the caller's own account.
func (s *Service) Renaming(ctx context.Context, me SignedIn) (Renaming, error) {
	account, err := s.own(ctx, me)
	return s.renaming(account), err
}

// ChangeUsername renames the caller's account. Besides a sign-up's errors, it fails with
// CodeForbidden if the site allows no renaming, and with CodeRateLimited if it is too soon.
func (s *Service) ChangeUsername(ctx context.Context, caller Caller, me SignedIn, typedPassword, typedName string) (models.Account, error) {
	name, refusal := input.Username(typedName)
	if err := s.confirmOwner(ctx, caller, me, "password", typedPassword, refusal); err != nil {
		return models.Account{}, err
	}
	account, err := s.rename(ctx, caller, s.sessionPermit(me), name, func(commit *stored.Commit) error {
		allowed := s.renaming(*commit.Before)
		switch {
		case !allowed.Offered:
			return errNameFixed
		case name.Key == commit.Before.UsernameKey: // a change of case takes no name from anybody
			return nil
		case !allowed.From.IsZero():
			tooSoon := refuseField(models.CodeRateLimited, "username", "username.too_soon")
			tooSoon.RetryAfter = time.Until(allowed.From)
			return tooSoon
		}
		commit.After.Details.Renamed = time.Now().Unix()
		return nil
	})
	return account.Account, err
}

// rename moves an account to a name, if allow agrees. Its sessions and links move with it.
func (s *Service) rename(ctx context.Context, caller Caller, p permit, name models.Name, allow func(*stored.Commit) error) (stored.Account, error) {
	return s.editAs(ctx, caller, p, name.Key, func(commit *stored.Commit) error {
		before, after := commit.Before, &commit.After
		if name.Typed == before.Username { // as on a second click
			return nil
		}
		if err := cmp.Or(allow(commit), s.checkNameFor(ctx, *before, name)); err != nil {
			return err
		}
		after.Username, after.UsernameKey = name.Typed, name.Key
		commit.Event.Type, commit.Event.PreviousUsername = stored.Renamed, before.Username
		if name.Key == before.UsernameKey {
			return nil
		}
		former := slices.DeleteFunc(slices.Clone(before.Details.FormerNames), func(f stored.FormerName) bool { return !f.IsHeld() || f.Name == name.Key })
		former = append(former, stored.FormerName{Name: before.UsernameKey, Until: time.Now().Add(nameHold).Unix()})
		after.Details.FormerNames, after.Details.NameMadeUp = former[max(0, len(former)-maxFormerNames):], false
		commit.Mail = []stored.Mail{mail.New(mail.Renamed, after.Account, caller.Language)}
		return nil
	})
}

// checkNameFor gives the error that a sign-up would get, if the account itself were not there.
func (s *Service) checkNameFor(ctx context.Context, account stored.Account, name models.Name) error {
	found, err := s.obstaclesFor(ctx, account.UsernameKey, name.Key, "", stored.LookAlikes(name))
	return cmp.Or(err, found.conflict())
}

// FindByFormerName returns the account for which a typed name is held, or fails with CodeNotFound.
func (s *Service) FindByFormerName(ctx context.Context, username string) (stored.Account, error) {
	name, refusal := models.ParseUsername(username)
	if refusal != nil {
		return stored.Account{}, errNoAccount
	}
	owners, err := s.store.Owners(ctx, stored.FormerClaim.Of(name.Key))
	if err != nil || stored.HeldFor(owners[0]) == "" {
		return stored.Account{}, cmp.Or(err, errNoAccount)
	}
	return orNotFound(s.document(ctx, stored.HeldFor(owners[0])))
}
