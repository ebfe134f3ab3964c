// Package locks is Roster's distributed lock: one per username, kept in Redis.
//
// The recipe is the classic one. SETNX a timestamp. If the key exists and its
// timestamp is older than the timeout, take it over with GETSET. Otherwise
// retry every 50 ms, and give up after the timeout plus 500 ms.
//
// Written as separate commands, that recipe has five flaws. Each is mended here:
//
//  1. A slow holder's DEL frees its successor's lock. Release compares the owner.
//  2. A release between GET and GETSET leaves a lock that nobody holds.
//     Acquiring is one script, so nothing comes between them.
//  3. A losing GETSET overwrites the winner's value. The same script mends it.
//  4. A fast clock steals a live lock. Only Redis's clock is read.
//  5. A paused holder writes after a takeover. No lock can prevent that by
//     itself, so the write must check the [Lock.Fence].
package locks

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	retryEvery = 50 * time.Millisecond
	// A waiter outlasts the timeout by this much, so that it is still there to
	// take over from a holder that died just before it came.
	grace = 500 * time.Millisecond
	// The key's TTL only collects garbage. GETSET is the recovery.
	ttlInTimeouts = 12
	releaseWithin = time.Second
)

// ErrTimeout means that the lock was still held when the wait ended.
var ErrTimeout = errors.New("the lock is still held")

var (
	//go:embed acquire.lua
	acquireSource string
	acquireScript = redis.NewScript(acquireSource)

	//go:embed release.lua
	releaseSource string
	releaseScript = redis.NewScript(releaseSource)
)

// Locker hands out the locks under one key prefix. Make one for each process.
type Locker struct {
	redis   redis.Scripter
	prefix  string
	timeout time.Duration
	local   localLocks
}

// New returns a Locker whose locks are the keys prefix+name. A lock that has
// been held for longer than timeout may be taken over.
func New(client redis.Scripter, prefix string, timeout time.Duration) *Locker {
	return &Locker{redis: client, prefix: prefix, timeout: timeout}
}

// Lock is one holding of a lock.
type Lock struct {
	// TookOver reports that the last holder had outstayed the timeout.
	TookOver bool

	key, token, value string
	unlockLocal       func()
}

// Fence returns the lock's key, and the value that the key has for as long as
// this holder owns it. A script that writes only if the two still match cannot
// be run by a holder that has been replaced.
func (l *Lock) Fence() (key, value string) {
	return l.key, l.value
}

// TryLock4Reg takes the lock for a canonical username. It returns [ErrTimeout]
// if the lock stays held for the timeout plus 500 ms, the context's error if
// that ends first, and Redis's error if Redis fails.
func (l *Locker) TryLock4Reg(ctx context.Context, username string) (*Lock, error) {
	wait, stop := context.WithTimeoutCause(ctx, l.timeout+grace, ErrTimeout)
	defer stop()

	// The local lock comes first, so that one goroutine per process polls Redis.
	unlockLocal, err := l.local.lock(wait, username, l.timeout)
	if err != nil {
		return nil, err
	}
	lock := &Lock{key: l.prefix + username, token: rand.Text(), unlockLocal: unlockLocal}

	for {
		acquired, err := l.acquire(ctx, lock)
		if acquired {
			return lock, nil
		}
		if err != nil {
			unlockLocal()
			return nil, err
		}
		select {
		case <-time.After(retryEvery):
		case <-wait.Done():
			unlockLocal()
			return nil, context.Cause(wait)
		}
	}
}

// Unlock4Reg releases a lock, unless it has been taken over. It does so even if
// ctx has ended. After an error the lock stands until the timeout.
func (l *Locker) Unlock4Reg(ctx context.Context, lock *Lock) error {
	defer lock.unlockLocal()
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), releaseWithin)
	defer stop()

	if err := releaseScript.Run(ctx, l.redis, []string{lock.key}, lock.value).Err(); err != nil {
		return fmt.Errorf("release the lock: %w", err)
	}
	return nil
}

// acquire makes one attempt.
func (l *Locker) acquire(ctx context.Context, lock *Lock) (bool, error) {
	timeout := l.timeout.Milliseconds()
	reply, err := acquireScript.Run(ctx, l.redis, []string{lock.key}, lock.token, timeout, timeout*ttlInTimeouts).StringSlice()
	if err != nil {
		return false, fmt.Errorf("acquire the lock: %w", err)
	}
	if reply[0] == "held" {
		return false, nil
	}
	lock.TookOver, lock.value = reply[0] == "took over", reply[1]
	return true, nil
}
