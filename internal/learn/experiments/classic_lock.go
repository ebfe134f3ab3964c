package experiments

import (
	"context"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"roster/internal/learn/stack"
)

// classicLock is the recipe as it is usually printed: separate commands, the
// client's own clock, and a plain DEL. Do not copy it.
type classicLock struct {
	redis *redis.Client
	now   func() time.Time
}

func (l classicLock) try(ctx context.Context) (bool, error) {
	setNX := redis.NewBoolCmd(ctx, "setnx", contestedLock, l.now().UnixMilli())
	if err := l.redis.Process(ctx, setNX); err != nil || setNX.Val() {
		return setNX.Val(), err
	}
	seen, err := orEmpty(l.redis.Get(ctx, contestedLock).Result())
	if seen == "" {
		return false, err
	}
	since, err := strconv.ParseInt(seen, 10, 64)
	if err != nil || l.now().Sub(time.UnixMilli(since)) <= stack.LockTimeout {
		return false, err
	}
	replaced, err := orEmpty(l.redis.GetSet(ctx, contestedLock, l.now().UnixMilli()).Result()) //nolint:staticcheck // the recipe's own command
	return replaced == seen, err
}

func (l classicLock) release(ctx context.Context) error {
	return l.redis.Del(ctx, contestedLock).Err()
}

func (l classicLock) write(ctx context.Context, person string) (bool, error) {
	return true, l.redis.Set(ctx, "naive:account:ann", person, 0).Err()
}
