package password

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"

	"golang.org/x/crypto/bcrypt"
)

const (
	maxBcryptCost = 15
	// bcrypt ignores whatever follows this many bytes.
	bcryptInputBytes = 72
)

var bcryptForm = regexp.MustCompile(`^\$2[aby]\$\d\d\$[./A-Za-z0-9]+$`)

type bcryptHash struct {
	encoded []byte
	cost    uint64
	// ofSHA256 marks Django's bcrypt_sha256, whose input is the password's digest in hex.
	ofSHA256 bool
}

func parseBcrypt(hash string, ofSHA256 bool) (storedHash, error) {
	encoded := []byte(hash)
	cost, err := bcrypt.Cost(encoded)
	if err != nil || len(hash) != 60 || !bcryptForm.MatchString(hash) {
		return nil, malformed("bcrypt")
	}
	return bcryptHash{encoded: encoded, cost: uint64(cost), ofSHA256: ofSHA256}, nil
}

func (h bcryptHash) matches(password string) bool {
	input := []byte(password)
	if h.ofSHA256 {
		digest := sha256.Sum256(input)
		input = hex.AppendEncode(nil, digest[:])
	}
	return bcrypt.CompareHashAndPassword(h.encoded, input) == nil
}

// pins is false at exactly 72 bytes too: they may be the start of a longer password.
func (h bcryptHash) pins(password string) bool {
	return h.ofSHA256 || len(password) < bcryptInputBytes && !hasNUL(password)
}

func (h bcryptHash) checkCost() error {
	return pastCap("bcrypt's cost", h.cost, maxBcryptCost)
}
