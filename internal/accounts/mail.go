package accounts

import (
	"cmp"
	"context"

	"roster/internal/stored"
)

// queue saves mails that come with no change to the account with a canonical name.
// It takes the same time for no account and no mail as for one.
func (s *Service) queue(ctx context.Context, caller Caller, name string, mails ...stored.Mail) error {
	defer s.config.MailQueued()
	account, err := s.document(ctx, name)
	if err != nil {
		return err
	}
	if account == nil || mails == nil {
		return s.store.Outbox().Add(ctx, nil)
	}
	for _, waiting := range s.deliverable(caller, *account, mails...) {
		if err := s.store.Outbox().Add(ctx, &waiting); err != nil {
			return err
		}
	}
	return nil
}

// deliverable leaves out the mail to an account that has no email. The rest gets
// the language that the user has chosen, in this browser or earlier.
func (s *Service) deliverable(caller Caller, account stored.Account, mails ...stored.Mail) (kept []stored.Mail) {
	for _, waiting := range mails {
		if chosen := cmp.Or(caller.ChosenLanguage, account.Details.Language); chosen != "" {
			waiting.Language, waiting.Chosen = chosen, true
		}
		if !stored.IsNoEmail(waiting.To) {
			kept = append(kept, s.withExpiry(waiting, account))
		}
	}
	return kept
}

// ChooseLanguage makes the caller's chosen language that of the account's mail.
func (s *Service) ChooseLanguage(ctx context.Context, caller Caller, me SignedIn) error {
	if err := s.limitAddress(ctx, caller, "languages", s.limits.NameChecks); err != nil {
		return err
	}
	_, err := s.edit(ctx, upkeep, s.sessionPermit(me), func(commit *stored.Commit) error {
		commit.After.Details.Language = caller.ChosenLanguage
		return nil
	})
	return err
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
