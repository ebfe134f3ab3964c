package password

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

const (
	maxHashBytes = 1024
	// A shorter key would match too many passwords, and an empty one all of them.
	minKeyBytes = 16
	maxKeyBytes = 128

	// The caps on the memory-hard schemes. Work is memory times passes.
	maxMemoryMiB = 256
	maxWorkMiB   = 1024
	maxLanes     = 16
)

// storedHash is a parsed hash of any scheme.
type storedHash interface {
	matches(password string) bool
	// pins reports whether a password that matched must be the very one that
	// was hashed. If not, a new hash of it could lock the owner out.
	pins(password string) bool
	// checkCost refuses a hash that would hold a core or memory for too long.
	checkCost() error
}

// CheckHash says why a hash cannot be imported: its format is unknown, it is
// malformed or too long, or its cost is past the cap. The error never quotes it.
func CheckHash(hash string) error {
	stored, err := parseHash(hash)
	if err != nil {
		return err
	}
	return stored.checkCost()
}

var errUnknownFormat = errors.New("the hash is in an unknown format; Roster reads bcrypt, argon2i, argon2id, scrypt and PBKDF2")

func parseHash(hash string) (storedHash, error) {
	if len(hash) > maxHashBytes {
		return nil, fmt.Errorf("the hash is longer than %d bytes", maxHashBytes)
	}
	// Django and Spring put a label before the first dollar sign.
	label, rest, _ := strings.Cut(hash, "$")
	switch label {
	case "":
		return parseUnlabelled(hash)
	case "{bcrypt}":
		return parseBcrypt("$"+rest, false)
	case "bcrypt":
		return parseBcrypt(rest, false)
	case "bcrypt_sha256":
		return parseBcrypt(rest, true)
	case "argon2", "{argon2}":
		return parseArgon2("$" + rest)
	case "scrypt":
		return parseDjangoScrypt(rest)
	case "pbkdf2_sha1", "pbkdf2_sha256", "pbkdf2_sha512":
		return parsePBKDF2(strings.TrimPrefix(label, "pbkdf2_"), rest, literalSalt)
	}
	return nil, errUnknownFormat
}

func parseUnlabelled(hash string) (storedHash, error) {
	scheme, rest, _ := strings.Cut(strings.TrimPrefix(hash, "$"), "$")
	switch scheme {
	case "2a", "2b", "2y":
		return parseBcrypt(hash, false)
	case argon2i, argon2id:
		return parseArgon2(hash)
	case "scrypt":
		return parseScrypt(rest)
	case "pbkdf2":
		return parsePBKDF2("sha1", rest, decodeSalt)
	case "pbkdf2-sha256", "pbkdf2-sha512":
		return parsePBKDF2(strings.TrimPrefix(scheme, "pbkdf2-"), rest, decodeSalt)
	}
	return nil, errUnknownFormat
}

func malformed(scheme string) error {
	return fmt.Errorf("the %s hash is malformed or cut short", scheme)
}

func pastCap(cost string, value, limit uint64) error {
	if value <= limit {
		return nil
	}
	return fmt.Errorf("the hash's cost is past the cap: %s is %d, and may be at most %d", cost, value, limit)
}

// parseCost reads a positive number.
func parseCost(text string) (uint64, bool) {
	cost, err := strconv.ParseUint(text, 10, 32)
	return cost, err == nil && cost > 0
}

// parseCosts reads a list such as "m=8,t=1,p=1" that has just these names, in any order.
func parseCosts(list string, names ...string) ([]uint64, bool) {
	if strings.Count(list, ",") != len(names)-1 {
		return nil, false
	}
	costs := make([]uint64, len(names))
	for i, name := range names {
		_, rest, _ := strings.Cut(","+list, ","+name+"=")
		text, _, _ := strings.Cut(rest, ",")
		var ok bool
		if costs[i], ok = parseCost(text); !ok {
			return nil, false
		}
	}
	return costs, true
}

// decodeSalt reads base64 with or without padding, and with passlib's "." for "+".
func decodeSalt(text string) ([]byte, bool) {
	salt, err := base64.RawStdEncoding.DecodeString(strings.ReplaceAll(strings.TrimRight(text, "="), ".", "+"))
	return salt, err == nil && len(salt) > 0
}

func literalSalt(text string) ([]byte, bool) {
	return []byte(text), text != ""
}

func decodeKey(text string) ([]byte, bool) {
	key, ok := decodeSalt(text)
	return key, ok && len(key) >= minKeyBytes && len(key) <= maxKeyBytes
}

// hasNUL matters to bcrypt, which ends a password with that byte, and to HMAC,
// which pads with it: to both, some passwords that hold it equal shorter ones.
func hasNUL(password string) bool {
	return strings.ContainsRune(password, 0)
}
