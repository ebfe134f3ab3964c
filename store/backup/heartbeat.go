package backup

import (
	"context"
	"errors"
	"sync"
	"time"

	"gorm.io/gorm"
)

// After a failover, two Redis servers may both call themselves the primary. The
// heartbeat keeps them from taking the backup in turns: the one that has it keeps
// it, until it stops taking writes or no instance joins it to MySQL.
const (
	beatEvery      = 500 * time.Millisecond
	heartbeatLapse = 2 * time.Second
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
func (b *Backup) awaitLapse(ctx context.Context, server string) (control, error) {
	for start := time.Now(); time.Since(start) < 3*heartbeatLapse; pause(ctx, pollEvery) {
		c, err := b.readControl(ctx)
		if err != nil || !c.isHeldByOtherThan(server) || b.heartbeat.observe(c) >= b.lapse {
			return c, err
		}
	}
	return control{}, unavailable(errHeldElsewhere)
}

// renewHeartbeat is for a recovery, during which there are no passes.
func (b *Backup) renewHeartbeat(ctx context.Context, server string) error {
	ctx, cancel := context.WithTimeout(ctx, beatEvery)
	defer cancel()
	return b.db.WithContext(ctx).Model(&control{}).Where("holder = ?", server).Update("heartbeat", gorm.Expr("heartbeat + 1")).Error
}
