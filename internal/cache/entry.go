package cache

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// An entry is stored as one of
//
//	<server id> <soft deadline, Unix ms> <encoded value>
//	<server id> absent
type entry struct {
	body string // what follows the server id
	ttl  time.Duration
}

func (c *Cache[V]) valueEntry(value V) entry {
	fresh := c.config.TTL + c.jitter()
	deadline := strconv.FormatInt(time.Now().Add(fresh).UnixMilli(), 10)
	return entry{body: deadline + " " + c.source.Encode(value), ttl: fresh + c.config.StaleFor}
}

// read looks key up in Redis. An entry that it cannot parse is a miss.
func (c *Cache[V]) read(ctx context.Context, key string) (result Result[V], hit bool, err error) {
	entryKey := c.entryKey(key)
	var stored string
	err = c.link.attempt(ctx, func(ctx context.Context) (err error) {
		if stored, err = c.link.client.Get(ctx, entryKey).Result(); errors.Is(err, redis.Nil) {
			return nil
		}
		return err
	})
	if err != nil {
		return result, false, err
	}
	server, body, _ := strings.Cut(stored, " ")
	result, ok := c.parse(body)
	if !ok {
		return result, false, nil
	}
	if result.Found && c.servers.has(server) {
		return result, true, nil
	}
	hit, err = c.stillOn(ctx, server, entryKey)
	return result, hit, err
}

func (c *Cache[V]) parse(body string) (Result[V], bool) {
	if body == absentBody {
		return Result[V]{Outcome: AbsentHit}, true
	}
	digits, encoded, ok := strings.Cut(body, " ")
	if !ok {
		return Result[V]{}, false
	}
	deadline, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return Result[V]{}, false
	}
	result := Result[V]{Found: true, Outcome: Hit}
	if c.isStale(time.UnixMilli(deadline)) {
		result.Outcome = StaleHit
	}
	result.Value, ok = c.source.Decode(encoded)
	return result, ok
}
