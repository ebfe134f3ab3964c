package stored

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"regexp"
	"strings"

	"roster/models"
)

const maxTokenLength = 256

// ErrDeadLink is the answer to a link that no longer works.
var ErrDeadLink error = &models.Error{Code: models.CodeInvalidToken, Detail: "This link no longer works. Ask for a new one."}

// NewToken returns the token of a session or a link: the account's canonical
// name, so that one script can fetch both, and then 130 random bits. Only its
// [Digest] is ever stored.
func NewToken(name string) string {
	return base64.RawURLEncoding.EncodeToString([]byte(name)) + "." + rand.Text()
}

// TokenOwner returns the canonical name in a token, or false if it is malformed.
func TokenOwner(token string) (string, bool) {
	encodedName, _, _ := strings.Cut(token, ".")
	name, err := base64.RawURLEncoding.DecodeString(encodedName)
	return string(name), err == nil && len(name) > 0 && len(token) <= maxTokenLength
}

var tokenForm = regexp.MustCompile(`^[\w-]+\.[A-Z2-7]{26}$`)

// HasTokenForm tells Roster's tokens from those of other programs.
func HasTokenForm(text string) bool { return tokenForm.MatchString(text) }

// Digest returns the first half of a text's SHA-256, in hex.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}
