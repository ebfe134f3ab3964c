package password

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strings"

	"golang.org/x/crypto/argon2"
)

const (
	argon2i  = "argon2i"
	argon2id = "argon2id"

	saltBytes = 16
	keyBytes  = 32
)

var errArgon2Version = errors.New("the argon2 hash is of version 16, and only version 19 can be checked")

func newArgon2id(password string, params Params) string {
	salt := make([]byte, saltBytes)
	rand.Read(salt)
	key := argon2.IDKey([]byte(password), salt, params.Time, params.MemoryKiB, 1, keyBytes)
	encode := base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf("$argon2id$v=19$m=%d,t=%d,p=1$%s$%s", params.MemoryKiB, params.Time, encode(salt), encode(key))
}

type argon2Hash struct {
	variant                  string
	memoryKiB, passes, lanes uint64
	salt, key                []byte
}

// parseArgon2 reads "$argon2id$v=19$m=…,t=…,p=…$salt$key".
func parseArgon2(hash string) (argon2Hash, error) {
	parts := strings.Split(hash, "$")
	if len(parts) < 3 || parts[0] != "" || parts[1] != argon2i && parts[1] != argon2id {
		return argon2Hash{}, errUnknownFormat
	}
	// Version 16 mostly left its number out.
	if parts[2] == "v=16" || strings.HasPrefix(parts[2], "m=") {
		return argon2Hash{}, errArgon2Version
	}
	if len(parts) != 6 || parts[2] != "v=19" {
		return argon2Hash{}, malformed("argon2")
	}
	costs, costsOK := parseCosts(parts[3], "m", "t", "p")
	salt, saltOK := decodeSalt(parts[4])
	key, keyOK := decodeKey(parts[5])
	if !costsOK || !saltOK || !keyOK || costs[2] > math.MaxUint8 {
		return argon2Hash{}, malformed("argon2")
	}
	return argon2Hash{variant: parts[1], memoryKiB: costs[0], passes: costs[1], lanes: costs[2], salt: salt, key: key}, nil
}

func (h argon2Hash) matches(password string) bool {
	derive := argon2.IDKey
	if h.variant == argon2i {
		derive = argon2.Key
	}
	key := derive([]byte(password), h.salt, uint32(h.passes), uint32(h.memoryKiB), uint8(h.lanes), uint32(len(h.key)))
	return subtle.ConstantTimeCompare(key, h.key) == 1
}

func (argon2Hash) pins(string) bool { return true }

func (h argon2Hash) checkCost() error {
	const maxPasses = 64
	return cmp.Or(
		pastCap("argon2's m", h.memoryKiB, maxMemoryMiB<<10),
		pastCap("argon2's t", h.passes, maxPasses),
		pastCap("argon2's m × t", h.memoryKiB*h.passes, maxWorkMiB<<10),
		pastCap("argon2's p", h.lanes, maxLanes),
	)
}
