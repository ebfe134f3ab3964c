package stack

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
)

// Dial returns a patient client whose commands can be followed with [Watch].
func Dial(url string) (*redis.Client, error) {
	options, err := redis.ParseURL(url)
	if err != nil {
		return nil, err
	}
	options.ReadTimeout, options.ContextTimeoutEnabled = time.Minute, true
	client := redis.NewClient(options)
	client.AddHook(watchHook{})
	return client, nil
}

type watcherKey struct{}

// Watch returns a context in which each answered command is passed to see,
// before its sender learns the answer. So see can freeze a client between two
// commands, which is how an experiment forces an interleaving.
func Watch(ctx context.Context, see func(redis.Cmder)) context.Context {
	return context.WithValue(ctx, watcherKey{}, see)
}

type watchHook struct{}

func (watchHook) DialHook(next redis.DialHook) redis.DialHook { return next }

func (watchHook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (watchHook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, command redis.Cmder) error {
		see, watched := ctx.Value(watcherKey{}).(func(redis.Cmder))
		if !watched {
			return next(ctx, command)
		}
		// On a busy machine, a deadline would change the schedule. And a new
		// connection's greeting, which runs in this context, is not the sender's doing.
		err := next(context.WithValue(context.WithoutCancel(ctx), watcherKey{}, nil), command)
		if err == nil || errors.Is(err, redis.Nil) {
			see(command)
		}
		return err
	}
}
