package accounts

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"roster/internal/passkeys"
	"roster/internal/stored"
	"roster/models"
)

// BeginPasskeySignIn asks for any passkey of the site, so no name has to be typed.
func (s *Service) BeginPasskeySignIn(ctx context.Context, caller Caller) (Prompt, error) {
	return s.beginPasskeySignIn(ctx, caller, stored.Account{})
}

// BeginPasskeyConfirmation is a sign-in that only the caller's own passkeys can answer.
func (s *Service) BeginPasskeyConfirmation(ctx context.Context, caller Caller, me SignedIn) (Prompt, error) {
	account, err := s.own(ctx, me)
	if err != nil {
		return Prompt{}, err
	}
	return s.beginPasskeySignIn(ctx, caller, account)
}

func (s *Service) beginPasskeySignIn(ctx context.Context, caller Caller, only stored.Account) (Prompt, error) {
	if err := s.mayPrompt(ctx, caller); err != nil {
		return Prompt{}, err
	}
	options, err := s.config.Passkeys.AskToSign(only.Details.Passkeys)
	if err != nil {
		return Prompt{}, err
	}
	return s.prompt(ctx, stored.PasskeySignIn, rand.Text(), stored.Challenge{AccountID: only.ID}, options)
}

// SignInWithPasskey starts a session. The device has verified its user, so no code is
// needed. A refused answer fails with CodeInvalidCredentials.
func (s *Service) SignInWithPasskey(ctx context.Context, caller Caller, answer Answer) (SignedIn, error) {
	accountID, proof, err := s.provePasskey(ctx, caller, answer)
	if err != nil {
		s.logRefusal(caller, signInFailed, accountID, err)
		return SignedIn{}, err
	}
	return s.StartSession(ctx, caller, proof)
}

// provePasskey names the account also on a failure, if it is known by then.
func (s *Service) provePasskey(ctx context.Context, caller Caller, answer Answer) (accountID string, _ Proof, _ error) {
	if err := s.limitAddress(ctx, caller, "sign-ins", s.limits.SignIns); err != nil {
		return accountID, Proof{}, err
	}
	challenge, err := s.takeChallenge(ctx, stored.PasskeySignIn, answer, "")
	if challenge == nil {
		return accountID, Proof{}, cmp.Or(err, deadChallenge(models.CodeInvalidCredentials))
	}
	assertion, err := passkeys.ParseAssertion(answer.Credential)
	if err != nil {
		return accountID, Proof{}, badCredential(models.CodeInvalidCredentials, err)
	}
	account, err := s.accountByID(ctx, cmp.Or(challenge.AccountID, assertion.AccountID))
	if err != nil {
		return accountID, Proof{}, err
	}
	if account != nil {
		accountID = account.ID
	}
	if account == nil || account.Details.PasskeyIndex(assertion.PasskeyID) < 0 {
		return accountID, Proof{}, errUnknownPasskey
	}
	passkey := account.Details.Passkeys[account.Details.PasskeyIndex(assertion.PasskeyID)]
	if err := s.config.Passkeys.Verify(assertion, challenge.Nonce, account.ID, passkey); err != nil {
		return accountID, Proof{}, badCredential(models.CodeInvalidCredentials, err)
	}
	return accountID, Proof{account: *account, twoStep: true, passkeyID: passkey.ID, passkeyUsed: time.Now()}, nil
}
