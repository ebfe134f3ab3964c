package stored

import (
	"bytes"
	"slices"
)

// Factors are what an account can sign in with besides its password. Times are in
// Unix milliseconds.
type Factors struct {
	// Passkeys has the oldest first.
	Passkeys []Passkey `json:"p,omitempty"`
	// TOTP is nil unless a password needs a code as its second step.
	TOTP *TOTP `json:"o,omitzero"`
}

// Passkey is the public half of one WebAuthn credential.
type Passkey struct {
	// ID is the credential's id, in base64url with no padding.
	ID string `json:"id"`
	// PublicKey is in COSE form.
	PublicKey []byte `json:"key"`
	Name      string `json:"name,omitzero"`
	Added     int64  `json:"added"`
}

// TOTP is an authenticator app, with the recovery codes that stand in for it.
type TOTP struct {
	// Sealed is the app's secret, encrypted with one of --secret-keys.
	Sealed []byte `json:"sealed"`
	Added  int64  `json:"added"`
	// LastStep is the time step of the last code that was used. Only a later one counts.
	LastStep int64 `json:"step"`
	// LastUse is random. Without it, two requests that spend one code would write equal
	// accounts, and the commit script would take the second for a repeat of the first.
	LastUse string `json:"use,omitzero"`
	// SetUpBy is the id of the session that turned codes on. No other holds without a second step.
	SetUpBy string `json:"session,omitzero"`
	// Recovery has the hashes of the recovery codes that are left.
	Recovery      []string `json:"recovery,omitempty"`
	RecoveryAdded int64    `json:"recovery_added"`
}

// Count is how many factors there are.
func (f Factors) Count() int {
	if f.TOTP != nil {
		return len(f.Passkeys) + 1
	}
	return len(f.Passkeys)
}

// PasskeyIndex returns -1 if no passkey has the id.
func (f Factors) PasskeyIndex(id string) int {
	return slices.IndexFunc(f.Passkeys, func(passkey Passkey) bool { return passkey.ID == id })
}

// SkimmedPasskeys is the JSON of an account's passkeys.
type SkimmedPasskeys []byte

// Has cannot be misled by a passkey's name, in which every quote is escaped.
func (s SkimmedPasskeys) Has(id string) bool { return bytes.Contains(s, []byte(`"id":"`+id+`"`)) }

// Before returns the factors that were added before a time, and whether that leaves any out.
func (f Factors) Before(time int64) (older Factors, fewer bool) {
	older.Passkeys = slices.DeleteFunc(slices.Clone(f.Passkeys), func(passkey Passkey) bool { return passkey.Added >= time })
	if f.TOTP != nil && f.TOTP.Added < time {
		older.TOTP = new(*f.TOTP)
		if f.TOTP.RecoveryAdded >= time {
			older.TOTP.Recovery, fewer = nil, true
		}
	}
	return older, fewer || older.Count() < f.Count()
}
