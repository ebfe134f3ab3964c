package accounts

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"roster/internal/mail"
	"roster/models"
	"roster/store"
)

var errLink = failure(models.CodeInvalidToken, "This link has expired or has been used. Ask for a new one.")

var linkKinds = map[mail.Kind]struct {
	path string
	life time.Duration
}{
	mail.Verify:          {"/verify", 24 * time.Hour},
	mail.ConfirmNewEmail: {"/verify", 24 * time.Hour},
	mail.Reset:           {"/reset", time.Hour},
}

// mailLink sends a single-use link, to newEmail if that is set.
func (s *Service) mailLink(ctx context.Context, caller Caller, kind mail.Kind, account models.Account, newEmail string) error {
	link := linkKinds[kind]
	grant := store.Grant{Purpose: string(kind), EmailKey: account.EmailKey, NewEmail: newEmail}
	token, _, err := s.issue(ctx, store.Links, account, grant, link.life)
	if token == "" {
		return err
	}
	s.config.Post(mail.Letter{
		Kind: kind, Language: caller.Language, To: cmp.Or(newEmail, account.Email), Username: account.Username,
		NewEmail: newEmail, Link: s.config.BaseURL + link.path + "?token=" + token, ValidFor: link.life,
	})
	return nil
}

// notify tells an account's address of a change, so that an owner who did not make it can act.
func (s *Service) notify(caller Caller, kind mail.Kind, account models.Account, newEmail string) {
	s.config.Post(mail.Letter{
		Kind: kind, Language: caller.Language, To: account.Email, Username: account.Username,
		NewEmail: newEmail, Link: s.config.BaseURL + "/forgot",
	})
}

// openLink checks a link without spending it. One that was sent before a change
// of address no longer counts.
func (s *Service) openLink(ctx context.Context, token string, kinds ...mail.Kind) (store.Grant, models.Account, error) {
	grant, account, err := s.redeem(ctx, store.Links, strings.TrimSpace(token))
	if err != nil {
		return store.Grant{}, models.Account{}, err
	}
	if account == nil || grant.EmailKey != account.EmailKey || !slices.Contains(kinds, mail.Kind(grant.Purpose)) {
		return store.Grant{}, models.Account{}, errLink
	}
	return grant, *account, nil
}

// limitMail counts a request for mail against the caller, and against each subject.
func (s *Service) limitMail(ctx context.Context, caller Caller, subjects ...string) error {
	if err := s.limitAddress(ctx, caller, "mails", s.limits.Mails); err != nil {
		return err
	}
	for _, subject := range subjects {
		if err := s.limits.Allow(ctx, "account-mails", s.limits.AccountMails, subject); err != nil {
			return err
		}
	}
	return nil
}

// later prepares a letter off the request's path.
func (s *Service) later(ctx context.Context, prepare func(context.Context) error) {
	s.background.Go(func() {
		if err := prepare(context.WithoutCancel(ctx)); err != nil {
			s.config.Log.Warn("a letter could not be prepared", "error", err)
		}
	})
}
