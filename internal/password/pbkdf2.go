package password

import (
	"crypto/pbkdf2"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"hash"
	"strings"
)

const maxPBKDF2Iterations = 5_000_000

type digest struct {
	new  func() hash.Hash
	size int
}

var digests = map[string]digest{
	"sha1":   {sha1.New, sha1.Size},
	"sha256": {sha256.New, sha256.Size},
	"sha512": {sha512.New, sha512.Size},
}

type pbkdf2Hash struct {
	digest     digest
	iterations uint64
	salt, key  []byte
}

// parsePBKDF2 reads "iterations$salt$key". Django's salt is text, and passlib's is base64.
func parsePBKDF2(digestName, fields string, readSalt func(string) ([]byte, bool)) (storedHash, error) {
	parts := strings.Split(fields, "$")
	if len(parts) != 3 {
		return nil, malformed("PBKDF2")
	}
	digest := digests[digestName]
	iterations, iterationsOK := parseCost(parts[0])
	salt, saltOK := readSalt(parts[1])
	key, keyOK := decodeKey(parts[2])
	// A key longer than the digest would multiply the cost.
	if !iterationsOK || !saltOK || !keyOK || len(key) > digest.size {
		return nil, malformed("PBKDF2")
	}
	return pbkdf2Hash{digest: digest, iterations: iterations, salt: salt, key: key}, nil
}

func (h pbkdf2Hash) matches(password string) bool {
	key, err := pbkdf2.Key(h.digest.new, password, h.salt, int(h.iterations), len(h.key))
	return err == nil && subtle.ConstantTimeCompare(key, h.key) == 1
}

func (pbkdf2Hash) pins(password string) bool { return !hasNUL(password) }

func (h pbkdf2Hash) checkCost() error {
	return pastCap("PBKDF2's iteration count", h.iterations, maxPBKDF2Iterations)
}
