// Package passkey is a person's device, for tests and the benchmark. It answers Roster's
// prompts with descope/virtualwebauthn, which shares no code with the library that checks them.
package passkey

import (
	"encoding/json"

	"github.com/descope/virtualwebauthn"
)

// Prompt is the body of an options call's answer.
type Prompt struct {
	ChallengeID string          `json:"challenge_id"`
	PublicKey   json.RawMessage `json:"publicKey"`
}

// Answer is the body of the call that follows.
type Answer struct {
	ChallengeID string          `json:"challenge_id"`
	Credential  json.RawMessage `json:"credential"`
	Name        string          `json:"name,omitempty"`
}

// Device holds one passkey. A test may change its fields to make it misbehave.
type Device struct {
	// Origin is that of the page which shows the prompt.
	Origin string
	virtualwebauthn.Authenticator
	virtualwebauthn.Credential
}

// NewDevice returns one with a P-256 key, as most real devices have.
func NewDevice(origin string) *Device {
	// The library drops a coordinate's leading zero, which COSE forbids. That spoils one key in 128.
	const wholeKeyBytes = 77
	for {
		if credential := virtualwebauthn.NewCredential(virtualwebauthn.KeyTypeEC2); len(credential.Key.AttestationData()) == wholeKeyBytes {
			return &Device{origin, virtualwebauthn.NewAuthenticator(), credential}
		}
	}
}

// credential has a key of its own, since the library writes to a key each time that it signs.
func (d *Device) credential() virtualwebauthn.Credential {
	credential := d.Credential
	credential.Key = new(*d.Key)
	return credential
}

// Create answers a prompt for a new passkey, and remembers the user handle.
func (d *Device) Create(prompt Prompt) (Answer, error) {
	options, err := virtualwebauthn.ParseAttestationOptions(string(prompt.PublicKey))
	if err != nil {
		return Answer{}, err
	}
	d.Options.UserHandle = []byte(options.UserID)
	site := virtualwebauthn.RelyingParty{ID: options.RelyingPartyID, Origin: d.Origin}
	credential := virtualwebauthn.CreateAttestationResponse(site, d.Authenticator, d.credential(), *options)
	return Answer{ChallengeID: prompt.ChallengeID, Credential: json.RawMessage(credential)}, nil
}

// Sign answers a prompt for a sign-in.
func (d *Device) Sign(prompt Prompt) (Answer, error) {
	options, err := virtualwebauthn.ParseAssertionOptions(string(prompt.PublicKey))
	if err != nil {
		return Answer{}, err
	}
	site := virtualwebauthn.RelyingParty{ID: options.RelyingPartyID, Origin: d.Origin}
	credential := virtualwebauthn.CreateAssertionResponse(site, d.Authenticator, d.credential(), *options)
	return Answer{ChallengeID: prompt.ChallengeID, Credential: json.RawMessage(credential)}, nil
}
