package accounts

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"roster/internal/input"
	"roster/internal/mail"
	"roster/internal/stored"
	"roster/models"
)

// MaxPasskeys bounds the size of an account, which every session check reads.
const MaxPasskeys = 20

var (
	errNoSuchPasskey   = failure(models.CodeNotFound, "There is no such passkey.")
	errLastWayIn       = failure(CodeLastWayIn, "That passkey is the only way into the account. Add another, or a password, first.")
	errTooManyPasskeys = failure(CodeTooManyPasskeys, fmt.Sprintf("An account can have %d passkeys. Remove one first.", MaxPasskeys))
)

// BeginAddPasskey confirms the caller, and asks for a new passkey.
func (s *Service) BeginAddPasskey(ctx context.Context, caller Caller, me SignedIn, given Confirmation) (Prompt, error) {
	if err := s.mayPrompt(ctx, caller); err != nil {
		return Prompt{}, err
	}
	account, err := s.own(ctx, me)
	if err != nil {
		return Prompt{}, err
	}
	if len(account.Details.Passkeys) >= MaxPasskeys {
		return Prompt{}, errTooManyPasskeys
	}
	if me, err = s.confirmFactorChange(ctx, caller, me, account, given); err != nil {
		return Prompt{}, err
	}
	options, err := s.config.Passkeys.AskToCreate(account.ID, account.Username, account.Details.Passkeys)
	if err != nil {
		return Prompt{}, err
	}
	challenge := stored.Challenge{AccountID: me.Account.ID, Stamp: me.Account.Stamp, TwoStep: me.TwoStep}
	return s.prompt(ctx, stored.PasskeyToAdd, rand.Text(), challenge, options)
}

// AddPasskey stores the answer to BeginAddPasskey under a name, which may be "".
func (s *Service) AddPasskey(ctx context.Context, caller Caller, me SignedIn, answer Answer, typedName string) (stored.Passkey, error) {
	name, refusal := input.PasskeyName(typedName)
	if refusal != nil {
		return stored.Passkey{}, models.Invalid(refusal)
	}
	challenge, err := s.takeChallenge(ctx, stored.PasskeyToAdd, answer, "")
	if challenge == nil || challenge.AccountID != me.Account.ID || challenge.Stamp != me.Account.Stamp {
		return stored.Passkey{}, cmp.Or(err, deadChallenge(models.CodeInvalid))
	}
	passkey, err := s.config.Passkeys.Created(me.Account.ID, challenge.Nonce, answer.Credential)
	if err != nil {
		return stored.Passkey{}, badCredential(models.CodeInvalid, err)
	}
	passkey.Name, me.TwoStep = name, challenge.TwoStep
	return passkey, s.changeFactors(ctx, caller, me, stored.PasskeyAdded, mail.PasskeyAdded, func(commit *stored.Commit) error {
		before := commit.Before.Details
		switch {
		case before.PasskeyIndex(passkey.ID) >= 0:
			return refuseField(models.CodeInvalid, "credential", "credential.taken")
		case len(before.Passkeys) >= MaxPasskeys:
			return errTooManyPasskeys
		}
		commit.After.Details.Passkeys = append(slices.Clip(before.Passkeys), passkey)
		return nil
	})
}

// RenamePasskey opens no way in, so it needs no confirmation and sends no mail.
func (s *Service) RenamePasskey(ctx context.Context, caller Caller, me SignedIn, id, typedName string) (passkey stored.Passkey, err error) {
	name, refusal := input.PasskeyName(typedName)
	if err := cmp.Or(models.Invalid(refusal), s.limitAddress(ctx, caller, "passkey-names", s.limits.NameChecks)); err != nil {
		return passkey, err
	}
	_, err = s.edit(ctx, caller, s.sessionPermit(me), func(commit *stored.Commit) error {
		at, all := commit.Before.Details.PasskeyIndex(id), slices.Clone(commit.Before.Details.Passkeys)
		if at < 0 {
			return errNoSuchPasskey
		}
		if all[at].Name != name {
			all[at].Name, commit.Event.Type = name, stored.PasskeyRenamed
		}
		passkey, commit.After.Details.Passkeys = all[at], all
		return nil
	})
	return passkey, err
}

// RemovePasskey also ends the other sessions that began with it, since its device may be lost.
func (s *Service) RemovePasskey(ctx context.Context, caller Caller, me SignedIn, id string, given Confirmation) error {
	account, err := s.own(ctx, me)
	if err == nil {
		// This comes first, so that a refusal spends no code.
		_, err = withoutPasskey(account, id)
	}
	if err == nil {
		me, err = s.confirmFactorChange(ctx, caller, me, account, given)
	}
	if err != nil {
		return err
	}
	return s.changeFactors(ctx, caller, me, stored.PasskeyRemoved, mail.PasskeyRemoved, func(commit *stored.Commit) (err error) {
		commit.EndPasskeySessions = id
		commit.After.Details.Passkeys, err = withoutPasskey(*commit.Before, id)
		return err
	})
}

func withoutPasskey(account stored.Account, id string) ([]stored.Passkey, error) {
	at, all := account.Details.PasskeyIndex(id), account.Details.Passkeys
	switch {
	case at < 0:
		return nil, errNoSuchPasskey
	case len(all) == 1 && account.PasswordHash == "":
		return nil, errLastWayIn
	}
	return slices.Concat(all[:at], all[at+1:]), nil
}
