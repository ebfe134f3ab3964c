package backup

import (
	"context"
	"log/slog"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"
)

// scriptHook stands between an instance and each script that it runs.
type scriptHook func(cmd redis.Cmder, run func() error) error

func (scriptHook) DialHook(next redis.DialHook) redis.DialHook { return next }

func (scriptHook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (hook scriptHook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if !strings.HasPrefix(cmd.Name(), "eval") {
			return next(ctx, cmd)
		}
		return hook(cmd, func() error { return next(ctx, cmd) })
	}
}

// pausedAfterScript returns a second instance. Once a number of its scripts have
// run, meanwhile runs before it sees the reply.
func (r rig) pausedAfterScript(count int, meanwhile func()) rig {
	other := r.instanceOn(r.server)
	other.redis.AddHook(scriptHook(func(_ redis.Cmder, run func() error) error {
		err := run()
		if err == nil {
			if count--; count == 0 {
				meanwhile()
			}
		}
		return err
	}))
	return other
}

// pausedBeforeScript is pausedAfterScript, with the pause before the first script is sent.
func (r rig) pausedBeforeScript(meanwhile func()) rig {
	other, once := r.instanceOn(r.server), sync.OnceFunc(meanwhile)
	other.redis.AddHook(scriptHook(func(_ redis.Cmder, run func() error) error {
		once()
		return run()
	}))
	return other
}

const everyStep = 0

// recoverWith runs one recovery as a second instance, with a fault before the
// given step. It reports whether the recovery got that far.
func (r rig) recoverWith(step int64, fault func() error) (struck bool, err error) {
	other := r.instanceOn(r.server)
	other.redis.AddHook(scriptHook(func(cmd redis.Cmder, run func() error) error {
		// A step's arguments end with its token, its number and the lowest epoch.
		args := cmd.Args()
		token, _ := args[len(args)-3].(string)
		now, numbered := args[len(args)-2].(int64)
		if cmd.Name() == "evalsha" && numbered && strings.Contains(token, ":") && now > 0 && now < 100 && (now == step || step == everyStep) {
			struck = true
			if err := fault(); err != nil {
				cmd.SetErr(err)
				return err
			}
		}
		return run()
	}))
	err = other.recover(r.Context())
	return struck, err
}

// logText is a log that a test may read while it is written.
type logText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logText) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *logText) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (r rig) captureLog() *logText {
	log := &logText{}
	r.log = slog.New(slog.NewTextHandler(log, nil))
	return log
}

// runWorker runs the instance's background work until the test ends.
func (r rig) runWorker() {
	var worker sync.WaitGroup
	worker.Go(func() { r.Backup.Run(r.Context()) })
	r.Cleanup(worker.Wait)
}
