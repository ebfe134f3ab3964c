package accounts

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"strings"
	"time"

	"roster/models"
	"roster/store"
)

const maxTokenLength = 256

// issue stores a grant, and returns its token: the account's name, so that one
// script can fetch both, and then 130 random bits. The token is empty if the
// account has been restamped or deleted since it was read.
func (s *Service) issue(ctx context.Context, kind store.GrantKind, account models.Account, grant store.Grant, life time.Duration) (string, time.Time, error) {
	token := base64.RawURLEncoding.EncodeToString([]byte(account.UsernameKey)) + "." + rand.Text()
	now := time.Now().UTC().Truncate(time.Second)
	expires := now.Add(life)
	grant.ID, grant.AccountID, grant.Stamp = digest(token), account.ID, account.Stamp
	grant.Created, grant.Expires = now.Unix(), expires.Unix()

	added, err := s.store.AddGrant(ctx, kind, account.UsernameKey, grant)
	if !added {
		return "", time.Time{}, err
	}
	return token, expires, nil
}

// redeem looks a token up. The account is nil if the token allows nothing.
func (s *Service) redeem(ctx context.Context, kind store.GrantKind, token string) (store.Grant, *models.Account, error) {
	encodedName, _, _ := strings.Cut(token, ".")
	name, err := base64.RawURLEncoding.DecodeString(encodedName)
	if wellFormed := err == nil && len(name) > 0 && len(token) <= maxTokenLength; !wellFormed {
		return store.Grant{}, nil, nil
	}
	return s.store.Grant(ctx, kind, string(name), digest(token))
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}
