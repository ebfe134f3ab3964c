// Package stored defines what Roster stores: the keys in Redis, the account
// document, claims, events and waiting mail. It does no I/O.
package stored

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"roster/models"
)

// Account is all that is stored for one account.
type Account struct {
	models.Account
	Details Details
	// Deleted marks a tombstone, in which only the id, the canonical name and the
	// version mean anything.
	Deleted bool
}

// Details is the part of an account that SQL does not need to search.
//
// A new field goes here, with omitzero and a short JSON name that [document] does
// not use. Redis, the backup, restore, verify and JSON Lines files then carry it.
type Details struct {
	// Language is the one that the user chose on the pages, or "".
	Language string `json:"l,omitzero"`
	// FormerEmails may still take the account back. The oldest is first.
	FormerEmails []FormerEmail `json:"f,omitempty"`
	// NeverConfirmed is set from a sign-up until an email is first confirmed. Only such
	// an account can expire. One that was imported, or that release 1 stored, never has it.
	NeverConfirmed bool `json:"n,omitzero"`
	// Admin lets the account use the console. Only an account with a factor has it.
	Admin bool `json:"a,omitzero"`
	// FormerNames has the oldest first.
	FormerNames []FormerName `json:"w,omitempty"`
	// Renamed is when the user last took another name, in Unix seconds.
	Renamed int64 `json:"r,omitzero"`
	// NameMadeUp is set while the account has a name that an import chose for it.
	NameMadeUp bool `json:"m,omitzero"`
	Factors
	// Unknown keeps the fields that a later release wrote.
	Unknown jsontext.Value `json:",unknown"`
}

// FormerEmail is a confirmed address that the user has replaced.
type FormerEmail struct {
	// ID is that of the mail which told the address, and whose link undoes the change.
	ID    string `json:"id"`
	Email string `json:"email"`
	// Replaced is in Unix seconds.
	Replaced int64 `json:"replaced"`
	// Asked is when the change was asked for, in Unix milliseconds. Undoing it removes
	// the factors that were added since.
	Asked int64 `json:"asked,omitzero"`
}

// Tombstone returns what is left of the account after its deletion.
func (a Account) Tombstone() Account {
	return Account{Account: models.Account{ID: a.ID, UsernameKey: a.UsernameKey, Version: a.Version}, Deleted: true}
}

// noEmailDomain ends the address of an account that has no email. No mail reaches it (RFC 2606).
const noEmailDomain = "@no-email.invalid"

// IsNoEmail reports whether an address only stands in for a missing one.
func IsNoEmail(address string) bool { return strings.HasSuffix(address, noEmailDomain) }

// WithoutEmail returns the account with an address that is unique and leads nowhere.
func (a Account) WithoutEmail() Account {
	a.Email = a.ID + noEmailDomain
	a.EmailKey, a.EmailVerified = strings.ToLower(a.Email), false
	return a
}

// NamelessTombstone is the tombstone of an account of which only the id is known.
func NamelessTombstone(id string, version models.Version) Account {
	return Account{Account: models.Account{ID: id, Version: version}, Deleted: true}
}

// document is an account as Redis holds it. The field names are short because
// every account pays for them in memory. The canonical name is in the key.
type document struct {
	Version  string `json:"v,omitzero"` // first, since the commit script inserts it
	ID       string `json:"i"`
	Username string `json:"u,omitzero"`
	Email    string `json:"e,omitzero"`
	EmailKey string `json:"k,omitzero"` // only if it differs from Email
	Hash     string `json:"h,omitzero"`
	Stamp    string `json:"s,omitzero"`
	Created  int64  `json:"t,omitzero"` // Unix milliseconds
	Verified bool   `json:"c,omitzero"`
	Disabled bool   `json:"d,omitzero"`
	Deleted  bool   `json:"x,omitzero"` // found only in the change stream
	Details
}

// Body returns the account's JSON without its version, which a commit chooses.
func (a Account) Body() []byte { return Encode(a.document()) }

// JSON returns the account as Redis holds it.
func (a Account) JSON() []byte {
	d := a.document()
	d.Version = a.Version.String()
	return Encode(d)
}

func (a Account) document() document {
	if a.Deleted {
		return document{ID: a.ID, Deleted: true}
	}
	d := document{
		ID: a.ID, Username: a.Username, Email: a.Email,
		Hash: a.PasswordHash, Stamp: a.Stamp, Created: a.CreatedAt.UnixMilli(),
		Verified: a.EmailVerified, Disabled: a.Disabled, Details: a.Details,
	}
	if a.EmailKey != a.Email {
		d.EmailKey = a.EmailKey
	}
	return d
}

// ParseAccount is the inverse of [Account.JSON], given the canonical name.
func ParseAccount(name, text string) (Account, error) {
	var d document
	err := json.Unmarshal([]byte(text), &d)
	return d.account(name, err)
}

// ParseAccountSkimming leaves the passkeys as text. Decoding three would cost a
// session check a tenth of its speed.
func ParseAccountSkimming(name, text string) (Account, SkimmedPasskeys, error) {
	var d struct {
		document
		Skimmed jsontext.Value `json:"p"` // hides Factors.Passkeys
	}
	err := json.Unmarshal([]byte(text), &d)
	account, err := d.account(name, err)
	return account, SkimmedPasskeys(d.Skimmed), err
}

func (d *document) account(name string, err error) (Account, error) {
	version, versionErr := models.ParseVersion(d.Version)
	if err != nil || versionErr != nil {
		// The cause is left out, as it could quote a password hash.
		return Account{}, models.Unavailable(fmt.Errorf("%s holds no account: delete that key, and run `roster verify --repair`", AccountPrefix+name))
	}
	return Account{Deleted: d.Deleted, Details: d.Details, Account: models.Account{
		ID: d.ID, Username: d.Username, UsernameKey: name,
		Email: d.Email, EmailKey: cmp.Or(d.EmailKey, d.Email), EmailVerified: d.Verified,
		Disabled: d.Disabled, PasswordHash: d.Hash, Stamp: d.Stamp,
		CreatedAt: time.UnixMilli(d.Created).UTC(), Version: version,
	}}, nil
}

// JSON returns the details as an object, or "" if there are none.
func (d Details) JSON() string {
	if text := string(Encode(d)); text != "{}" {
		return text
	}
	return ""
}

// ParseDetails is the inverse of [Details.JSON].
func ParseDetails(text string) (Details, error) {
	// Reading it as a whole document keeps the document's own names out of Unknown.
	var d document
	if text != "" && json.Unmarshal([]byte(text), &d) != nil {
		// The cause is left out, as it could quote a secret.
		return Details{}, errors.New("not a JSON object of an account's details")
	}
	return d.Details, nil
}

// Encode returns the JSON of one of Roster's own structs. Those hold only text,
// numbers and JSON that has been parsed, so a failure is a bug.
func Encode[Struct any](value Struct) []byte {
	encoded, err := json.Marshal(&value, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err)
	}
	return encoded
}
