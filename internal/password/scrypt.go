package password

import (
	"cmp"
	"crypto/subtle"
	"math/bits"
	"strings"

	"golang.org/x/crypto/scrypt"
)

type scryptHash struct {
	n, r, p   uint64
	salt, key []byte
}

// parseScrypt reads what follows "$scrypt$": "ln=…,r=…,p=…$salt$key".
func parseScrypt(fields string) (storedHash, error) {
	parts := strings.Split(fields, "$")
	if len(parts) != 3 {
		return nil, malformed("scrypt")
	}
	costs, costsOK := parseCosts(parts[0], "ln", "r", "p")
	salt, saltOK := decodeSalt(parts[1])
	key, keyOK := decodeKey(parts[2])
	if !costsOK || !saltOK || !keyOK || costs[0] >= 32 {
		return nil, malformed("scrypt")
	}
	return scryptHash{n: 1 << costs[0], r: costs[1], p: costs[2], salt: salt, key: key}, nil
}

// parseDjangoScrypt reads what follows "scrypt$": "N$salt$r$p$key".
func parseDjangoScrypt(fields string) (storedHash, error) {
	parts := strings.Split(fields, "$")
	if len(parts) != 5 {
		return nil, malformed("scrypt")
	}
	n, nOK := parseCost(parts[0])
	salt, saltOK := literalSalt(parts[1])
	r, rOK := parseCost(parts[2])
	p, pOK := parseCost(parts[3])
	key, keyOK := decodeKey(parts[4])
	if !nOK || !saltOK || !rOK || !pOK || !keyOK || n == 1 || bits.OnesCount64(n) != 1 {
		return nil, malformed("scrypt")
	}
	return scryptHash{n: n, r: r, p: p, salt: salt, key: key}, nil
}

func (h scryptHash) matches(password string) bool {
	key, err := scrypt.Key([]byte(password), h.salt, int(h.n), int(h.r), int(h.p), len(h.key))
	return err == nil && subtle.ConstantTimeCompare(key, h.key) == 1
}

func (scryptHash) pins(password string) bool { return !hasNUL(password) }

func (h scryptHash) checkCost() error {
	// scrypt takes 128 × N × r bytes, p times over.
	const maxR, blocksPerMiB = 32, 1 << 20 / 128
	return cmp.Or(
		pastCap("scrypt's r", h.r, maxR),
		pastCap("scrypt's p", h.p, maxLanes),
		pastCap("scrypt's N × r", h.n*h.r, maxMemoryMiB*blocksPerMiB),
		pastCap("scrypt's N × r × p", h.n*h.r*h.p, maxWorkMiB*blocksPerMiB),
	)
}
