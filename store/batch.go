package store

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"
)

// batchWait bounds a read, which may queue behind a batch that Redis never answers.
const batchWait = 4 * time.Second

// BatchReads lets concurrent reads share round trips, which wins back what the
// ready check costs each of them. Call it before the store's first use. Writes
// are never batched: one that its caller has given up on should not be sent.
func (s *Store) BatchReads() (err error) {
	s.batcher, err = s.client.AsyncAutoPipeline()
	return err
}

// runRead is run for a script that changes nothing.
func (s *Store) runRead(ctx context.Context, script script, keys []string, args ...any) ([]string, error) {
	if s.batcher == nil {
		return s.run(ctx, script, keys, args...)
	}
	call := append(make([]any, 0, 4+len(keys)+len(args)), "evalsha", script.Hash(), len(keys))
	for _, key := range keys {
		call = append(call, key)
	}
	ctx, cancel := context.WithTimeout(ctx, batchWait)
	defer cancel()
	reply := redis.NewStringSliceCmd(ctx, append(append(call, args...), s.lowestEpoch.Load())...)
	switch err := s.batcher.Submit(ctx, reply).WaitContext(ctx); {
	case err == nil:
		return reply.Val(), nil
	case redis.HasErrorPrefix(err, "NOSCRIPT"):
		return s.run(ctx, script, keys, args...)
	default:
		return nil, s.refusal(err)
	}
}
