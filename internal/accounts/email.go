package accounts

import (
	"cmp"
	"context"
	"time"

	"roster/internal/input"
	"roster/internal/mail"
	"roster/internal/stored"
	"roster/models"
)

// parseNewEmail applies all the rules for an address that an account is to get.
func (s *Service) parseNewEmail(typed string) (models.Name, *models.FieldError) {
	email, refusal := input.Email(typed)
	return email, cmp.Or(refusal, s.config.Rules.CheckEmail(email))
}

// PendingEmail returns the address that the account has asked for, or "".
func (s *Service) PendingEmail(ctx context.Context, me SignedIn) (string, error) {
	pending, _, err := s.links.PendingEmail(ctx, me.Account)
	return pending, err
}

// CancelPendingEmail ends the links to that address. It returns the account's email
// as it is afterwards, since one of them may have just been used.
func (s *Service) CancelPendingEmail(ctx context.Context, me SignedIn) (string, error) {
	if err := s.links.CancelPendingEmail(ctx, me.Account); err != nil {
		return "", err
	}
	now, err := s.Authenticate(ctx, me.Token)
	if err == nil && now.Account.UsernameKey != me.Account.UsernameKey {
		return s.CancelPendingEmail(ctx, now) // a rename may have moved the links first
	}
	return now.Account.Email, err
}

// ResendVerification mails a new link to the pending address, or else to an unverified
// one. It returns that address, or "" if there is nothing to confirm. next is kept with the link.
func (s *Service) ResendVerification(ctx context.Context, caller Caller, me SignedIn, next string) (string, error) {
	account := me.Account
	pending, asked, err := s.links.PendingEmail(ctx, account)
	if err != nil || pending == "" && (account.EmailVerified || stored.IsNoEmail(account.Email)) {
		return "", err
	}
	// Counted apart from changes, so that resending cannot block the correction of a typo.
	subject, link := "resend "+account.ID, mail.New(mail.Verify, account, caller.Language)
	if email, refusal := models.ParseEmail(pending); refusal == nil {
		subject, link = "confirm "+email.Key, confirmation(account, email, caller)
		link.Resend, link.Asked = true, asked
	}
	link.Next = next
	if err := s.limitMail(ctx, caller, subject); err != nil {
		return "", err
	}
	return cmp.Or(pending, account.Email), s.queue(ctx, caller, account.UsernameKey, link)
}

func confirmation(account models.Account, email models.Name, caller Caller) stored.Mail {
	link := mail.New(mail.ConfirmNewEmail, account, caller.Language)
	link.To, link.NewEmail, link.Asked = mail.Recipient(email), email.Typed, time.Now().UnixMilli()
	return link
}

// ChangeEmail mails a link to the new address, and tells a confirmed old one.
// Nothing changes until the link is used.
func (s *Service) ChangeEmail(ctx context.Context, caller Caller, me SignedIn, typedPassword, typedEmail string) error {
	email, refusal := s.parseNewEmail(typedEmail)
	if refusal == nil && email.Key == me.Account.EmailKey {
		refusal = &models.FieldError{Field: "email", Reason: models.EmailUnchanged}
	}
	if err := s.confirmOwner(ctx, caller, me, "password", typedPassword, refusal); err != nil {
		return err
	}
	// Counted apart from resets, so that nobody can use up another's.
	if err := s.limitMail(ctx, caller, me.Account.ID, "confirm "+email.Key); err != nil {
		return err
	}
	owners, err := s.store.EmailOwners(ctx, email.Key)
	if err != nil {
		return err
	}
	if owners[0] != "" {
		return models.EmailConflict()
	}
	link := confirmation(me.Account, email, caller)
	pending, asked, err := s.links.PendingEmail(ctx, me.Account)
	if err != nil {
		return err
	}
	if earlier, _ := models.ParseEmail(pending); earlier.Key == email.Key {
		link.Asked = asked
	}
	// The notice goes first, so that no failure leaves a link of which the owner was not told.
	var mails []stored.Mail
	if me.Account.EmailVerified {
		notice := mail.New(mail.EmailChangeAsked, me.Account, caller.Language)
		notice.NewEmail = email.Typed
		mails = append(mails, notice)
	}
	return s.queue(ctx, caller, me.Account.UsernameKey, append(mails, link)...)
}

// Verification is an address, and the account that a link confirms it for.
type Verification struct {
	Email, Username string
	// Next is what was kept with the link, if it has just been used.
	Next string
}

// PeekVerification returns what a link would confirm, without spending it.
func (s *Service) PeekVerification(ctx context.Context, token string) (Verification, error) {
	link, p, err := s.openLink(ctx, token, mail.Verify, mail.ConfirmNewEmail)
	return Verification{Email: cmp.Or(link.NewEmail, p.account.Email), Username: p.account.Username}, err
}

// EarlierVerification is for a link that no longer works. If the address that it was
// mailed to is confirmed by now, it returns that. Otherwise it fails with CodeInvalidToken.
func (s *Service) EarlierVerification(ctx context.Context, token string) (Verification, error) {
	ended, err := s.EndedLink(ctx, token)
	if err != nil {
		return Verification{}, err
	}
	email, _ := models.ParseEmail(ended.Email)
	account, err := s.accountByID(ctx, ended.AccountID)
	if account == nil || !account.EmailVerified || account.EmailKey != email.Key {
		return Verification{}, cmp.Or(err, stored.ErrDeadLink)
	}
	return Verification{Email: account.Email, Username: account.Username}, nil
}

// ConfirmEmail spends a link from a sign-up or from ChangeEmail. It fails with
// CodeInvalidToken, with CodeEmailTaken if somebody took the new address meanwhile, or
// with CodeInvalid if the site no longer accepts its domain.
func (s *Service) ConfirmEmail(ctx context.Context, caller Caller, token string) (Verification, error) {
	link, p, err := s.openLink(ctx, token, mail.Verify, mail.ConfirmNewEmail)
	if err != nil {
		return Verification{}, err
	}
	// The caller may be a stranger, who must not choose the language of the owner's mail.
	caller.ChosenLanguage = ""
	account, err := s.edit(ctx, caller, p, func(commit *stored.Commit) error {
		before := commit.Before.Account
		commit.SpendLink, commit.After.EmailVerified = link.ID, true
		if link.NewEmail == "" {
			if !before.EmailVerified {
				commit.Event.Type = stored.EmailVerified
			}
			return nil
		}
		email, refusal := models.ParseEmail(link.NewEmail)
		if refusal != nil {
			return stored.ErrDeadLink
		}
		if err := models.Invalid(s.config.Rules.CheckEmail(email)); err != nil {
			return err
		}
		commit.After.Email, commit.After.EmailKey = email.Typed, email.Key
		commit.Event.Type, commit.Event.PreviousEmail = stored.EmailChanged, before.Email
		tellOldAddress(commit, link.Asked, cmp.Or(link.Language, caller.Language))
		return nil
	})
	return Verification{account.Email, account.Username, link.Next}, err
}
