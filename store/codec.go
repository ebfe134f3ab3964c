package store

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	jsonv2 "github.com/go-json-experiment/json"

	"roster/models"
)

// snapshot is an account as Redis holds it. The field names are short because
// every account pays for them in memory. The canonical name is in the key.
type snapshot struct {
	Version  string `json:"v,omitempty"` // first, since the scripts splice it in
	ID       string `json:"i"`
	Username string `json:"u,omitempty"`
	Email    string `json:"e,omitempty"`
	EmailKey string `json:"k,omitempty"` // only if it differs from Email
	Hash     string `json:"h,omitempty"`
	Stamp    string `json:"s,omitempty"`
	Created  int64  `json:"t,omitempty"` // Unix milliseconds
	Verified bool   `json:"c,omitempty"`
	Disabled bool   `json:"d,omitempty"`
	Deleted  bool   `json:"x,omitempty"` // a tombstone, found only in the change stream
}

func snapshotOf(account models.Account) snapshot {
	s := snapshot{
		ID: account.ID, Username: account.Username, Email: account.Email,
		Hash: account.PasswordHash, Stamp: account.Stamp, Created: account.CreatedAt.UnixMilli(),
		Verified: account.EmailVerified, Disabled: account.Disabled,
	}
	if account.EmailKey != account.Email {
		s.EmailKey = account.EmailKey
	}
	return s
}

func (s snapshot) encode() []byte {
	encoded, _ := json.Marshal(s) // strings, numbers and booleans always encode
	return encoded
}

// unmarshal is on every read's path, and takes half the time of encoding/json's.
func unmarshal[Stored snapshot | Grant](encoded string) (value Stored, err error) {
	err = jsonv2.Unmarshal([]byte(encoded), &value)
	return value, err
}

func decode(name, encoded string) (Change, error) {
	s, err := unmarshal[snapshot](encoded)
	version, versionErr := models.ParseVersion(s.Version)
	if err != nil || versionErr != nil {
		// The cause is left out, as it could quote a password hash.
		return Change{}, models.Unavailable(fmt.Errorf("%s holds no account: delete that key, and run `roster verify --repair`", accountKey(name)))
	}
	return Change{Deleted: s.Deleted, Account: models.Account{
		ID: s.ID, Username: s.Username, UsernameKey: name,
		Email: s.Email, EmailKey: cmp.Or(s.EmailKey, s.Email), EmailVerified: s.Verified,
		Disabled: s.Disabled, PasswordHash: s.Hash, Stamp: s.Stamp,
		CreatedAt: time.UnixMilli(s.Created).UTC(), Version: version,
	}}, nil
}

// decodeAccount returns nil for the empty string that stands for a missing key.
func decodeAccount(name, encoded string) (*models.Account, error) {
	if encoded == "" {
		return nil, nil
	}
	change, err := decode(name, encoded)
	if err != nil {
		return nil, err
	}
	return &change.Account, nil
}
