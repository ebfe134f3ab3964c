package accounts

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"

	"roster/internal/passkeys"
	"roster/internal/stored"
	"roster/models"
)

// Each use of a passkey takes two requests. The first stores a challenge and returns
// a Prompt. The second brings an Answer, and takes the challenge.

// Prompt is what a browser needs to ask for a passkey.
type Prompt struct {
	ChallengeID string          `json:"challenge_id"`
	PublicKey   json.RawMessage `json:"publicKey"`
}

// Answer is what the browser made of a Prompt.
type Answer struct {
	ChallengeID string          `json:"challenge_id"`
	Credential  json.RawMessage `json:"credential"`
}

var (
	errNoPasskeys     = failure(models.CodeNotFound, "This site offers no passkeys. They need an https address with a host name, or localhost.")
	errUnknownPasskey = refuseField(models.CodeInvalidCredentials, "credential", "credential.unknown")
)

func deadChallenge(code models.Code) error {
	return refuseField(code, "challenge_id", "challenge_id.expired")
}

// badCredential tells a program which of WebAuthn's checks has failed.
func badCredential(code models.Code, why error) error {
	refusal := refuseField(code, "credential", "credential.invalid")
	refusal.Detail = "The credential was refused: " + why.Error()
	return refusal
}

// PasskeyOrigin is where the pages can use passkeys, or "" if they cannot.
func (s *Service) PasskeyOrigin() string {
	if s.config.Passkeys == nil {
		return ""
	}
	return s.config.Passkeys.Origin()
}

// mayPrompt bounds how many challenges a client can make Redis hold.
func (s *Service) mayPrompt(ctx context.Context, caller Caller) error {
	if s.config.Passkeys == nil {
		return errNoPasskeys
	}
	return s.limitAddress(ctx, caller, "challenges", s.limits.Challenges)
}

func (s *Service) prompt(ctx context.Context, kind stored.ChallengeKind, id string, challenge stored.Challenge, options passkeys.Options) (Prompt, error) {
	challenge.Nonce = options.Nonce
	return Prompt{id, options.PublicKey}, s.challenges.Put(ctx, kind, id, challenge)
}

// takeChallenge ends an answer's challenge, whether or not the answer is right. It
// returns nil if that has ended before. With a taker, the same request may come again.
func (s *Service) takeChallenge(ctx context.Context, kind stored.ChallengeKind, answer Answer, taker string) (*stored.Challenge, error) {
	if s.config.Passkeys == nil {
		return nil, errNoPasskeys
	}
	return s.challenges.Take(ctx, kind, answer.ChallengeID, cmp.Or(taker, rand.Text()))
}
