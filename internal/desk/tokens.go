package desk

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"roster/internal/stored"
)

const minSecretLength = 32

// Tokens names the holder of each secret of the admin API. It is looked up by hash, so
// the time of a lookup tells nothing of a secret.
type Tokens map[[sha256.Size]byte]stored.Actor

var (
	tokenName = regexp.MustCompile(`^[\p{L}\p{N}_.@-]{1,64}$`)
	ownActors = []stored.Actor{stored.ByUser, stored.ByOperator, stored.ByImport, stored.ByRoster, stored.ByProgram}
)

// ParseTokens reads name=secret pairs. A name may have several secrets, while one replaces
// another. No error quotes a pair, which may be a bare secret.
func ParseTokens(pairs []string) (Tokens, error) {
	tokens := Tokens{}
	for i, pair := range pairs {
		name, secret, _ := strings.Cut(pair, "=")
		name, secret = strings.TrimSpace(name), strings.TrimSpace(secret)
		_, repeated := tokens.Actor(secret)
		problem := ""
		switch {
		case !tokenName.MatchString(name) || len(secret) < minSecretLength:
			problem = "must be name=secret, with a name of letters and digits, and a secret of at least 32 characters"
		case slices.Contains(ownActors, stored.Actor(name)):
			problem = "has a name that events use for another actor"
		case repeated:
			problem = "has the secret of an earlier one"
		}
		if problem != "" {
			return nil, fmt.Errorf("--admin-tokens: token %d %s", i+1, problem)
		}
		tokens[sha256.Sum256([]byte(secret))] = stored.Actor(name)
	}
	return tokens, nil
}

// Actor returns the name that goes with a secret.
func (t Tokens) Actor(secret string) (stored.Actor, bool) {
	actor, known := t[sha256.Sum256([]byte(secret))]
	return actor, known
}
