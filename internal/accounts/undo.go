package accounts

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"roster/internal/mail"
	"roster/internal/stored"
	"roster/models"
)

// A change of email can hand the account to a stranger, by a typo or a stolen
// password. So the old address gets a link that takes the account back. The link
// works while its address is among the account's FormerEmails, and nothing that
// the stranger can do, short of deleting the account, removes it from there.

// maxFormerEmails bounds the list. The oldest stay, or many changes would push out the owner's.
const maxFormerEmails = 20

// tellOldAddress adds the mail to a commit that changes the email.
func tellOldAddress(commit *stored.Commit, asked int64, language string) {
	before, now := commit.Before, time.Now()
	former := slices.DeleteFunc(slices.Clone(before.Details.FormerEmails), func(f stored.FormerEmail) bool {
		return now.Sub(time.Unix(f.Replaced, 0)) > stored.MailLife+mail.UndoLife
	})
	// An address that was never confirmed may be a stranger's, who must learn and gain nothing.
	notice := mail.New(mail.EmailChanged, before.Account, language)
	returnsTo := slices.IndexFunc(former, func(f stored.FormerEmail) bool {
		email, _ := models.ParseEmail(f.Email)
		return email.Key == commit.After.EmailKey && now.Sub(time.Unix(f.Replaced, 0)) < mail.UndoLife
	})
	if returnsTo >= 0 {
		// The owner has undone a change by hand. The address that is left may be the stranger's.
		former = former[:returnsTo]
	} else if before.EmailVerified && len(former) < maxFormerEmails {
		notice = mail.New(mail.UndoEmailChange, before.Account, language)
		notice.NewEmail = commit.After.Email
		former = append(former, stored.FormerEmail{ID: notice.ID, Email: before.Email, Replaced: now.Unix(), Asked: asked})
	}
	commit.After.Details.FormerEmails, commit.Mail = former, []stored.Mail{notice}
}

// openUndoLink returns what a link that takes an account back would do.
func (s *Service) openUndoLink(ctx context.Context, token string) (Reset, error) {
	link, err := s.links.Undo(ctx, strings.TrimSpace(token))
	if link.AccountID == "" {
		return Reset{}, cmp.Or(err, stored.ErrDeadLink)
	}
	account, err := s.accountByID(ctx, link.AccountID)
	if account == nil {
		return Reset{}, cmp.Or(err, stored.ErrDeadLink)
	}
	at, err := findFormerEmail(account, link.FormerEmailID)
	if err != nil {
		return Reset{}, err
	}
	reset := Reset{Account: account.Account, Former: account.Details.FormerEmails[at]}
	_, reset.RemovesFactors = account.Details.Before(reset.Former.Asked)
	return reset, nil
}

// findFormerEmail returns the index of an address that may take the account back now.
func findFormerEmail(account *stored.Account, id string) (int, error) {
	at := slices.IndexFunc(account.Details.FormerEmails, func(f stored.FormerEmail) bool { return f.ID == id })
	switch {
	case at < 0:
		return 0, stored.ErrDeadLink
	case account.Disabled:
		return 0, errDisabled
	}
	return at, nil
}

// takeBack sets a password, and returns the account to a former address. If another
// account has that by now, this one is left with no email, and never the stranger's.
func (s *Service) takeBack(ctx context.Context, caller Caller, account models.Account, former stored.FormerEmail, hash string) (stored.Account, error) {
	email, refusal := models.ParseEmail(former.Email)
	save := func(withEmail bool) (stored.Account, error) {
		return s.edit(ctx, caller, permit{account: account, lapsed: stored.ErrDeadLink}, func(commit *stored.Commit) error {
			at, err := findFormerEmail(commit.Before, former.ID)
			if err != nil {
				return err
			}
			// This ends the link, and those of later changes, which the stranger may hold.
			commit.After.Details.FormerEmails = commit.Before.Details.FormerEmails[:at]
			commit.After.Email, commit.After.EmailKey, commit.After.EmailVerified = email.Typed, email.Key, true
			if !withEmail {
				commit.After = commit.After.WithoutEmail()
			}
			setPassword(commit, caller, hash)
			if commit.After.EmailKey != commit.Before.EmailKey {
				commit.Event.Type, commit.Event.PreviousEmail = stored.EmailChanged, commit.Before.Email
			}
			removeFactorsSince(commit, caller, former.Asked)
			return nil
		})
	}
	saved, err := save(refusal == nil)
	if models.CodeOf(err) == models.CodeEmailTaken {
		return save(false)
	}
	return saved, err
}
