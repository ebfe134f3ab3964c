package totp

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
)

// HowToMakeAKey is advice for the operator.
const HowToMakeAKey = "make a key with `openssl rand -base64 32`, and give it to every instance in --secret-keys"

const keyBytes = 32

// Keys seal secrets with AES-256-GCM. The first key seals, and all of them open.
type Keys []cipher.AEAD

// NewKey returns a random key, as ParseKeys reads it.
func NewKey() string {
	key := make([]byte, keyBytes)
	rand.Read(key)
	return base64.StdEncoding.EncodeToString(key)
}

// Key generators differ in their alphabet and padding.
var plainBase64 = strings.NewReplacer("-", "+", "_", "/", "=", "")

// ParseKeys skips empty entries. Its error never quotes a key.
func ParseKeys(typed ...string) (keys Keys, err error) {
	for i, text := range typed {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		key, err := base64.RawStdEncoding.DecodeString(plainBase64.Replace(text))
		if err != nil || len(key) != keyBytes {
			return nil, fmt.Errorf("key %d is not %d bytes in base64", i+1, keyBytes)
		}
		block, err := aes.NewCipher(key)
		if err != nil {
			return nil, err
		}
		sealer, err := cipher.NewGCMWithRandomNonce(block)
		if err != nil {
			return nil, err
		}
		keys = append(keys, sealer)
	}
	return keys, nil
}

// Seal ties a secret to its account, so that it opens for no other. There must be a key.
func (k Keys) Seal(secret Secret, accountID string) []byte {
	return k[0].Seal(nil, nil, secret, []byte(accountID))
}

// Open is the inverse of [Keys.Seal].
func (k Keys) Open(sealed []byte, accountID string) (Secret, error) {
	for _, key := range k {
		if secret, err := key.Open(nil, nil, sealed, []byte(accountID)); err == nil {
			return secret, nil
		}
	}
	return nil, errors.New("no key opens the authenticator secret of account " + accountID +
		": add the key that sealed it to --secret-keys; until then only its recovery codes and passkeys work")
}
