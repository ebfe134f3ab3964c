package accounts

import (
	"cmp"
	"context"
	"errors"

	"roster/internal/mail"
	"roster/internal/stored"
	"roster/models"
)

// RequestReset mails a link if the address has an account. Neither its answer
// nor the time it takes shows whether it has. next is kept with the link.
func (s *Service) RequestReset(ctx context.Context, caller Caller, typedEmail, next string) error {
	email, refusal := models.ParseEmail(typedEmail)
	if refusal != nil {
		return models.Invalid(refusal)
	}
	account, err := s.accountByEmail(ctx, email.Key)
	if err != nil {
		return err
	}
	if err := s.limitMail(ctx, caller, "reset "+email.Key); err != nil {
		return err
	}
	if account == nil || account.Disabled || stored.IsNoEmail(account.Email) {
		return s.queue(ctx, caller, "")
	}
	link := mail.New(mail.Reset, account.Account, caller.Language)
	link.Next = next
	return s.queue(ctx, caller, account.UsernameKey, link)
}

// Reset is a link that sets a password.
type Reset struct {
	Account models.Account
	// Next is as RequestReset was given it.
	Next string
	// Former is set if the link also takes the account back to that address.
	Former stored.FormerEmail
	// RemovesFactors is set if the link takes away passkeys or codes that may be a stranger's.
	RemovesFactors bool

	linkID string
	// mailed is false for a link that an operator has handed over.
	mailed bool
	permit permit
}

// PeekReset returns what a reset link or an undo link would do, without spending it.
func (s *Service) PeekReset(ctx context.Context, token string) (Reset, error) {
	link, p, err := s.openLink(ctx, token, mail.Reset, handedOver)
	if errors.Is(err, stored.ErrDeadLink) {
		return s.openUndoLink(ctx, token)
	}
	if err != nil {
		return Reset{}, err
	}
	account, err := s.document(ctx, p.account.UsernameKey)
	reset := Reset{Account: p.account, Next: link.Next, linkID: link.ID, mailed: link.Purpose == string(mail.Reset), permit: p}
	reset.RemovesFactors = account != nil && reset.evicts(*account) && account.Details.Count() > 0
	return reset, err
}

// evicts reports whether the link is the first proof of the account's address. Whoever
// signed up with that may be a squatter, who must keep no way in. An operator has
// vouched for an account that is promoted.
func (r Reset) evicts(account stored.Account) bool {
	return r.mailed && account.Details.NeverConfirmed && !account.Details.Admin
}

// ConfirmReset sets the password and ends every session. A mailed link proves
// who reads the address, and so verifies that too. A refused password spends nothing.
func (s *Service) ConfirmReset(ctx context.Context, caller Caller, token, password string) (Proof, error) {
	reset, err := s.PeekReset(ctx, token)
	if err != nil {
		return Proof{}, err
	}
	reset.Account.Email = cmp.Or(reset.Former.Email, reset.Account.Email)
	if err := models.Invalid(s.checkNewPassword("password", password, reset.Account)); err != nil {
		return Proof{}, err
	}
	var account stored.Account
	if reset.Former.ID != "" {
		var hash string
		if hash, err = s.config.Hasher.Hash(ctx, password); err == nil {
			account, err = s.takeBack(ctx, caller, reset.Account, reset.Former, hash)
		}
	} else {
		account, err = s.edit(ctx, caller, reset.permit, func(commit *stored.Commit) error {
			hash, err := s.config.Hasher.Hash(ctx, password)
			commit.SpendLink, commit.After.EmailVerified = reset.linkID, commit.Before.EmailVerified || reset.mailed
			setPassword(commit, caller, hash)
			if reset.evicts(*commit.Before) {
				removeFactorsSince(commit, caller, 0)
			}
			return err
		})
	}
	if err == nil {
		s.trustAfterChange(ctx, caller, account.Account)
	}
	return Proof{account: account}, err
}

// RepeatReset is for a form that is sent again after its link was used. It succeeds
// only with the account's password, so it allows no more than a sign-in does.
// Otherwise it fails with CodeInvalidToken.
func (s *Service) RepeatReset(ctx context.Context, caller Caller, token, password string) (Proof, error) {
	ended, err := s.EndedLink(ctx, token)
	if purpose := mail.Kind(ended.Purpose); purpose != mail.UndoEmailChange && (purpose != mail.Reset && purpose != handedOver || ended.End != stored.LinkUsed) {
		return Proof{}, cmp.Or(err, stored.ErrDeadLink)
	}
	account, err := s.accountByID(ctx, ended.AccountID)
	if account == nil {
		return Proof{}, cmp.Or(err, stored.ErrDeadLink)
	}
	proof, err := s.RepeatPassword(ctx, caller, account.Account, password)
	if models.CodeOf(err) == models.CodeInvalidCredentials {
		err = stored.ErrDeadLink
	}
	return proof, err
}
