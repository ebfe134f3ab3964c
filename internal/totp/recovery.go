package totp

import (
	"crypto/rand"
	"strings"

	"roster/internal/stored"
)

const (
	recoveryCodes = 10
	// halfLength gives a code 80 random bits. That is too many to search, so a fast hash is enough.
	halfLength = 8
)

// NewRecoveryCodes returns a set to show, and the hashes to store.
func NewRecoveryCodes(accountID string) (shown, hashes []string) {
	for range recoveryCodes {
		random := rand.Text()
		code := random[:halfLength] + "-" + random[halfLength:2*halfLength]
		shown, hashes = append(shown, code), append(hashes, ParseCode(code).RecoveryHash(accountID))
	}
	return shown, hashes
}

// A code never has these digits, but somebody who copies it from paper may see them.
var misread = strings.NewReplacer("0", "O", "1", "I", "8", "B")

// RecoveryHash includes the account's id, so that one search cannot cover all accounts.
func (c Code) RecoveryHash(accountID string) string {
	return stored.Digest(accountID + " " + misread.Replace(string(c)))
}
