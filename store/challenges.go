package store

import (
	"context"
	"time"

	"roster/internal/stored"
)

var (
	challengePutScript  = newScript("require_ready", "challenge_put")
	challengeTakeScript = newScript("require_ready", "challenge_take")
)

// Challenges returns what waits for a passkey or a code.
func (s *Store) Challenges() stored.Challenges { return challenges{s} }

type challenges struct{ store *Store }

func (c challenges) Put(ctx context.Context, kind stored.ChallengeKind, token string, challenge stored.Challenge) error {
	keys := []string{stored.StateKey, challengeKey(kind, token)}
	_, err := c.store.run(ctx, challengePutScript, keys, stored.Encode(challenge), int(stored.ChallengeLife/time.Second))
	return err
}

func (c challenges) Peek(ctx context.Context, kind stored.ChallengeKind, token string) (*stored.Challenge, error) {
	return c.Take(ctx, kind, token, "")
}

func (c challenges) Take(ctx context.Context, kind stored.ChallengeKind, token, taker string) (*stored.Challenge, error) {
	key := challengeKey(kind, token)
	reply, err := c.store.run(ctx, challengeTakeScript, []string{stored.StateKey, key}, taker)
	if len(reply) == 0 {
		return nil, err
	}
	return decodeJSON[*stored.Challenge](key, reply[0])
}

func challengeKey(kind stored.ChallengeKind, token string) string {
	return stored.ChallengePrefix + string(kind) + ":" + stored.Digest(token)
}
