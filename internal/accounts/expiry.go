package accounts

import (
	"context"
	"errors"
	"time"

	"roster/internal/mail"
	"roster/internal/stored"
	"roster/models"
)

// expiryOf returns when an account is deleted unless it confirms an email, or the zero time.
func (s *Service) expiryOf(account stored.Account) time.Time {
	// A disabled account stays, so that its name and email stay blocked.
	if s.config.Rules.ExpireAfter == 0 || !account.Details.NeverConfirmed || account.Disabled || account.Details.Admin {
		return time.Time{}
	}
	return account.CreatedAt.Add(s.config.Rules.ExpireAfter)
}

func (s *Service) hasExpired(account stored.Account) bool {
	expiry := s.expiryOf(account)
	return !expiry.IsZero() && time.Now().After(expiry)
}

// Expiry returns when the caller's account is deleted unless it confirms an email, or the zero time.
func (s *Service) Expiry(ctx context.Context, me SignedIn) (time.Time, error) {
	if s.config.Rules.ExpireAfter == 0 || me.Account.EmailVerified {
		return time.Time{}, nil
	}
	account, err := s.document(ctx, me.Account.UsernameKey)
	if account == nil {
		return time.Time{}, err
	}
	return s.expiryOf(*account), nil
}

// withExpiry makes a mail that asks for a confirmation say until when the account waits for it.
func (s *Service) withExpiry(link stored.Mail, account stored.Account) stored.Mail {
	asks := link.Kind == string(mail.Verify) || link.Kind == string(mail.ConfirmNewEmail)
	if expiry := s.expiryOf(account); asks && !expiry.IsZero() {
		link.DeleteAt = expiry.Unix()
	}
	return link
}

var errNotExpired = errors.New("the account has not expired")

// ExpireUnverified deletes the accounts that have expired, and counts them. The backup
// only says where to look. It may be behind, so Redis decides, under each name's lock.
func (s *Service) ExpireUnverified(ctx context.Context) (deleted int, err error) {
	stillExpired := func(_ context.Context, current stored.Account) error {
		if !s.hasExpired(current) {
			return errNotExpired
		}
		return nil
	}
	err = s.config.Backup.EachUnverified(ctx, time.Now().Add(-s.config.Rules.ExpireAfter), func(page []stored.Account) error {
		for _, row := range page {
			if !s.hasExpired(row) {
				continue
			}
			switch err := s.remove(ctx, upkeep, permit{row.Account, errNotExpired, stillExpired}); {
			case err == nil:
				deleted++
			case !errors.Is(err, errNotExpired) && models.CodeOf(err) != models.CodeBusy:
				return err
			}
		}
		return nil
	})
	return deleted, err
}
