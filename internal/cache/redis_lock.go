package cache

import (
	"context"
	"crypto/rand"
	"time"
)

var unlockScript = script("unlock")

// Against breakdown, across processes: whoever wins a SETNX has the turn to load,
// and the others watch the entry. The lock only saves work. If it is lost or
// times out, the cost is a second load, and the lease still guards the fill.
type turn struct {
	link       *link // nil when the lock is off: it is everyone's turn
	key, token string
	ttl, pause time.Duration
	giveUpAt   time.Time
}

func (c *Cache[V]) newTurn(key string) *turn {
	if !c.config.RedisLock {
		return &turn{}
	}
	ttl := c.config.LoadTimeout
	return &turn{link: c.link, key: c.lockKey(key), token: rand.Text(), ttl: ttl, giveUpAt: time.Now().Add(ttl)}
}

func (t *turn) try(ctx context.Context) (mine bool, err error) {
	if t.link == nil {
		return true, nil
	}
	err = t.link.attempt(ctx, func(ctx context.Context) (err error) {
		mine, err = t.link.client.SetNX(ctx, t.key, t.token, t.ttl).Result()
		return err
	})
	return mine, err
}

// wait pauses before the next try. It returns false once the wait is too long.
func (t *turn) wait(ctx context.Context) bool {
	t.pause = min(2*t.pause+time.Millisecond, 50*time.Millisecond)
	return time.Now().Before(t.giveUpAt) && sleep(ctx, t.pause)
}

func (t *turn) end(ctx context.Context) {
	if t.link == nil {
		return
	}
	// If this fails, the lock expires.
	_ = t.link.attempt(context.WithoutCancel(ctx), func(ctx context.Context) error {
		return unlockScript.Run(ctx, t.link.client, []string{t.key}, t.token).Err()
	})
}
