// Package passkeys makes WebAuthn's options and checks its answers, on go-webauthn. It does no I/O.
package passkeys

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/webauthn"
	"golang.org/x/net/idna"

	"roster/internal/stored"
)

// maxKeyBytes has room for an RSA key of 8,192 bits. It bounds the size of an account.
const maxKeyBytes = 1100

// Site is the relying party: the host name that passkeys are tied to.
type Site struct{ webauthn *webauthn.WebAuthn }

// NewSite returns nil if browsers allow no passkeys at the base URL. They need a host
// name, and https unless that is localhost. Pages at otherOrigins may use them too.
func NewSite(name string, base *url.URL, otherOrigins []string) (*Site, error) {
	host := base.Hostname()
	if net.ParseIP(host) != nil || base.Scheme != "https" && !strings.HasSuffix("."+host, ".localhost") {
		return nil, nil
	}
	host, err := idna.Punycode.ToASCII(host)
	if err != nil || protocol.ValidateRPID(host) != nil {
		return nil, err
	}
	origin := base.Scheme + "://" + host + strings.TrimPrefix(base.Host, base.Hostname())
	party, err := webauthn.New(&webauthn.Config{
		RPID: host, RPDisplayName: name, RPOrigins: append([]string{origin}, otherOrigins...),
		AttestationPreference: protocol.PreferNoAttestation,
		AuthenticatorSelection: protocol.AuthenticatorSelection{
			ResidentKey: protocol.ResidentKeyRequirementRequired, RequireResidentKey: protocol.ResidentKeyRequired(),
			UserVerification: protocol.VerificationRequired,
		},
		// Roster reads no extension, and some password managers answer with one unasked.
		ExtensionsUnsolicitedOutputPolicy: protocol.UnsolicitedOutputPolicyIgnore,
	})
	return &Site{party}, err
}

// Origin is where Roster's own pages can use passkeys, as a browser spells it.
func (s *Site) Origin() string { return s.webauthn.Config.RPOrigins[0] }

// Options is what a browser needs to show its prompt.
type Options struct {
	// PublicKey is in WebAuthn's JSON form.
	PublicKey json.RawMessage
	// Nonce is the challenge inside it.
	Nonce string
}

// user is an account as go-webauthn sees it. The user handle is the account's id.
type user struct {
	id, name    string
	credentials []webauthn.Credential
}

func (u user) WebAuthnID() []byte                         { return []byte(u.id) }
func (u user) WebAuthnName() string                       { return u.name }
func (u user) WebAuthnDisplayName() string                { return u.name }
func (u user) WebAuthnCredentials() []webauthn.Credential { return u.credentials }

func descriptors(passkeys []stored.Passkey) (list []protocol.CredentialDescriptor) {
	for _, passkey := range passkeys {
		id, _ := base64.RawURLEncoding.DecodeString(passkey.ID) // a malformed id matches no device
		list = append(list, protocol.CredentialDescriptor{Type: protocol.PublicKeyCredentialType, CredentialID: id})
	}
	return list
}

// AskToCreate returns the options for a new passkey. A device that has one of existing refuses.
func (s *Site) AskToCreate(accountID, username string, existing []stored.Passkey) (Options, error) {
	creation, session, err := s.webauthn.BeginRegistration(user{id: accountID, name: username}, webauthn.WithExclusions(descriptors(existing)))
	if err != nil {
		return Options{}, err
	}
	encoded, err := json.Marshal(creation.Response)
	return Options{encoded, session.Challenge}, err
}

// Created checks the answer to [Site.AskToCreate], and returns the passkey with no name.
func (s *Site) Created(accountID, nonce string, credential []byte) (stored.Passkey, error) {
	answer, err := protocol.ParseCredentialCreationResponseBytes(credential)
	if err != nil {
		return stored.Passkey{}, err
	}
	created, err := s.webauthn.CreateCredential(user{id: accountID}, webauthn.SessionData{
		Challenge: nonce, UserID: []byte(accountID), UserVerification: protocol.VerificationRequired,
		CredParams: webauthn.CredentialParametersDefault(),
	}, answer)
	switch {
	case err != nil:
		return stored.Passkey{}, err
	case len(created.ID) == 0:
		return stored.Passkey{}, errors.New("the credential has no id")
	case len(created.PublicKey) > maxKeyBytes:
		return stored.Passkey{}, fmt.Errorf("the public key is longer than %d bytes", maxKeyBytes)
	}
	return stored.Passkey{ID: base64.RawURLEncoding.EncodeToString(created.ID), PublicKey: created.PublicKey, Added: time.Now().UnixMilli()}, nil
}

// AskToSign returns the options for a sign-in. With no passkeys given, the browser offers all that it has.
func (s *Site) AskToSign(only []stored.Passkey) (Options, error) {
	assertion, session, err := s.webauthn.BeginDiscoverableLogin(webauthn.WithAllowedCredentials(descriptors(only)))
	if err != nil {
		return Options{}, err
	}
	encoded, err := json.Marshal(assertion.Response)
	return Options{encoded, session.Challenge}, err
}

// Assertion is the answer to [Site.AskToSign]. Nothing in it counts before [Site.Verify].
type Assertion struct {
	// AccountID is "" if the device left it out, as it may when the options named its passkey.
	AccountID, PasskeyID string
	parsed               *protocol.ParsedCredentialAssertionData
}

// ParseAssertion reads WebAuthn's JSON form.
func ParseAssertion(credential []byte) (Assertion, error) {
	parsed, err := protocol.ParseCredentialRequestResponseBytes(credential)
	if err != nil {
		return Assertion{}, err
	}
	return Assertion{string(parsed.Response.UserHandle), base64.RawURLEncoding.EncodeToString(parsed.RawID), parsed}, nil
}

// Verify checks that a passkey has signed the nonce for this site, after verifying its user.
//
// It ignores the signature counter. Synced passkeys have none, and keeping one would
// make each sign-in a write to the record.
func (s *Site) Verify(assertion Assertion, nonce, accountID string, passkey stored.Passkey) error {
	known := webauthn.Credential{ID: assertion.parsed.RawID, PublicKey: passkey.PublicKey}
	// go-webauthn refuses a change in this flag, but devices do change it once they start to sync.
	known.Flags.BackupEligible = assertion.parsed.Response.AuthenticatorData.Flags.HasBackupEligible()
	_, err := s.webauthn.ValidateLogin(user{id: accountID, credentials: []webauthn.Credential{known}},
		webauthn.SessionData{Challenge: nonce, UserID: []byte(accountID), UserVerification: protocol.VerificationRequired}, assertion.parsed)
	return err
}
