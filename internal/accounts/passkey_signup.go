package accounts

import (
	"context"
	"errors"
	"time"

	"roster/internal/input"
	"roster/internal/stored"
	"roster/models"
	"roster/store"
)

// BeginPasskeySignUp checks a sign-up that has no password, and fails as
// [Service.Register] does. The name stays free until FinishPasskeySignUp.
func (s *Service) BeginPasskeySignUp(ctx context.Context, caller Caller, typed Registration) (Prompt, error) {
	if err := s.mayPrompt(ctx, caller); err != nil {
		return Prompt{}, err
	}
	request, err := s.parseSignUp(ctx, caller, typed.form(), "", nil)
	if err == nil {
		err = s.firstLook(ctx, caller, request)
	}
	if err != nil {
		return Prompt{}, err
	}
	// The device stores the account's id, so that is chosen now.
	id := models.NewAccount(request.username, request.email).ID
	options, err := s.config.Passkeys.AskToCreate(id, request.username.Typed, nil)
	if err != nil {
		return Prompt{}, err
	}
	request.form.Username, request.form.Email = request.username.Typed, request.email.Typed
	// The token holds the name, by which a replay finds its receipt after the challenge has expired.
	token := stored.NewToken(request.username.Key)
	return s.prompt(ctx, stored.PasskeySignUp, token, stored.Challenge{AccountID: id, SignUp: request.form}, options)
}

// FinishPasskeySignUp creates the account. key is the idempotency key, or "".
func (s *Service) FinishPasskeySignUp(ctx context.Context, caller Caller, answer Answer, key, typedName string) (Proof, error) {
	passkeyName, refusal := input.PasskeyName(typedName)
	if refusal != nil {
		return Proof{}, models.Invalid(refusal)
	}
	var taker string
	if key != "" {
		taker = stored.Digest(key + " " + string(answer.Credential))
	}
	challenge, err := s.takeChallenge(ctx, stored.PasskeySignUp, answer, taker)
	if err != nil {
		return Proof{}, err
	}
	if challenge == nil {
		return s.replayPasskeySignUp(ctx, caller, answer, key)
	}
	passkey, err := s.config.Passkeys.Created(challenge.AccountID, challenge.Nonce, answer.Credential)
	if err != nil {
		return Proof{}, badCredential(models.CodeInvalid, err)
	}
	passkey.Name = passkeyName
	// The site's rules or the invitation may have changed since the first request.
	request, err := s.parseSignUp(ctx, caller, challenge.SignUp, key, nil)
	if err != nil {
		return Proof{}, err
	}
	account, err := s.create(ctx, caller, request, wayIn{
		add: func(account *stored.Account) (string, error) {
			account.ID, account.Details.Passkeys = challenge.AccountID, []stored.Passkey{passkey}
			return answer.fingerprint(*account), nil
		},
		replay: func(claims store.Claims) (stored.Commit, error) {
			return s.replayAnswer(ctx, caller, request, answer, claims)
		},
	})
	if errors.Is(err, stored.ErrDeadLink) { // this request made the account before, and it has been deleted
		err = deadChallenge(models.CodeInvalid)
	}
	return firstPasskeyProof(account, err)
}

// replayPasskeySignUp is for an answer whose challenge has ended.
func (s *Service) replayPasskeySignUp(ctx context.Context, caller Caller, answer Answer, key string) (Proof, error) {
	name, _ := stored.TokenOwner(answer.ChallengeID)
	request := signUp{username: models.Name{Key: name}, key: key, notAdmitted: deadChallenge(models.CodeInvalid)}
	if err := s.firstLook(ctx, caller, request); err != nil {
		return Proof{}, err
	}
	// With notAdmitted set, this can only replay.
	return firstPasskeyProof(s.create(ctx, caller, request, wayIn{
		replay: func(claims store.Claims) (stored.Commit, error) {
			return s.replayAnswer(ctx, caller, request, answer, claims)
		},
	}))
}

// replayAnswer counts as a sign-in, since a session follows.
func (s *Service) replayAnswer(ctx context.Context, caller Caller, request signUp, answer Answer, claims store.Claims) (stored.Commit, error) {
	if err := s.limitAddress(ctx, caller, "sign-ins", s.limits.SignIns); err != nil {
		return stored.Commit{}, err
	}
	commit, err := s.writeAgain(ctx, *claims.Account)
	if err == nil && claims.Receipt != request.receipt(commit.After.Account, answer.fingerprint(commit.After)) {
		err = errOtherRequest
	}
	return commit, err
}

// fingerprint includes the stamp and the first passkey. A replay starts a session,
// so it must stop working once the owner has replaced either.
func (a Answer) fingerprint(account stored.Account) string {
	if len(account.Details.Passkeys) == 0 {
		return ""
	}
	return stored.Digest(a.ChallengeID + " " + account.Stamp + " " + account.Details.Passkeys[0].ID + " " + string(a.Credential))
}

// firstPasskeyProof is the proof of a sign-up. A replay has signed nothing new, so it
// passes no second step, and is only as fresh as the account.
func firstPasskeyProof(account stored.Account, err error) (Proof, error) {
	if err != nil {
		return Proof{}, err
	}
	twoStep := account.Details.TOTP == nil && time.Since(account.CreatedAt) < passkeyFreshness
	return Proof{account: account, twoStep: twoStep, passkeyID: account.Details.Passkeys[0].ID, passkeyUsed: account.CreatedAt}, nil
}
