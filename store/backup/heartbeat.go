package backup

import (
	"context"
	"errors"
	"sync"
	"time"

	"gorm.io/gorm"

	"roster/internal/stored"
)

// After a failover, two Redis servers may both call themselves the primary. The
// heartbeat keeps them from taking the backup in turns: the one that has it keeps
// it, until it stops taking writes or no instance joins it to MySQL.
const (
	beatEvery      = 500 * time.Millisecond
	heartbeatLapse = 2 * time.Second
	// A primary that was replaced while it ran waits this many times as long to take
	// the backup back. That outlasts the time its successor needs after an outage of MySQL.
	comebackFactor = 8
)

var errHeldElsewhere = errors.New("another Redis server is the primary of this backup, and is still in use: " +
	"check --redis, or stop the server that has been replaced")

// heartbeatWatch times the heartbeat by this process's own clock, so no two clocks need agree.
type heartbeatWatch struct {
	mu    sync.Mutex
	last  beat
	since time.Time
}

type beat struct {
	holder string
	count  int64
}

func (c control) beat() beat { return beat{c.Holder, c.Heartbeat} }

// observe returns for how long the heartbeat is known to have stood still.
func (w *heartbeatWatch) observe(c control) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.since.IsZero() || w.last != c.beat() {
		w.last, w.since = c.beat(), time.Now()
	}
	return time.Since(w.since)
}

// forget is for a failure of MySQL, during which nobody could renew the heartbeat.
func (w *heartbeatWatch) forget() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.since = time.Time{}
}

func (c control) isHeldByOtherThan(server string) bool { return c.Holder != "" && c.Holder != server }

// awaitLapse returns the control row once no other server holds the backup.
func (r *recovery) awaitLapse(ctx context.Context, redis stored.State) (control, error) {
	lapse, read := r.lapse, r.readControl
	if redis.CaughtUnawares {
		lapse, read = comebackFactor*r.lapse, r.readWritableControl
	}
	for start := time.Now(); ; pause(ctx, pollEvery) {
		c, err := read(ctx)
		if err != nil || !c.isHeldByOtherThan(redis.Server) {
			return c, err
		}
		switch silence := r.heartbeat.observe(c); {
		case silence >= lapse:
			return c, nil
		case silence < heartbeatLapse && time.Since(start) > 3*heartbeatLapse:
			return c, unavailable(errHeldElsewhere)
		}
		if err := r.inForce(ctx); err != nil {
			return c, err
		}
	}
}

// readWritableControl fails on a read-only MySQL, where nobody can renew the heartbeat.
func (b *Backup) readWritableControl(ctx context.Context) (control, error) {
	c, err := b.withControl(ctx, func(*gorm.DB, *control) error { return nil })
	if err != nil {
		b.heartbeat.forget()
	}
	return c, err
}

// renewHeartbeat is for a recovery, during which there are no passes.
func (b *Backup) renewHeartbeat(ctx context.Context, server string) error {
	ctx, cancel := context.WithTimeout(ctx, beatEvery)
	defer cancel()
	return b.db.WithContext(ctx).Model(&control{}).Where("holder = ?", server).Update("heartbeat", gorm.Expr("heartbeat + 1")).Error
}
