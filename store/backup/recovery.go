package backup

import (
	"cmp"
	"context"
	"crypto/rand"
	"sync"
	"time"

	"gorm.io/gorm"

	"roster/internal/stored"
	"roster/models"
	"roster/store"
)

// lease is how long a dead instance's recovery keeps the others waiting. It only
// saves wasted work: the token and the epoch make a takeover safe.
const lease = 2 * time.Second

// recovery brings a Redis that is not ready together with the backup.
type recovery struct {
	*Backup
	redis *store.Recovery
	// marks is the control row as this recovery left it. Nobody else may move it.
	marks control
}

// recover runs a recovery, or pauses if another instance is doing so.
func (b *Backup) recover(ctx context.Context) error {
	if err := b.Prepare(ctx); err != nil {
		return err
	}
	redis, err := b.record.BeginRecovery(ctx, lease)
	if err != nil {
		return err
	}
	if redis == nil {
		pause(ctx, pollEvery)
		return ctx.Err()
	}
	r := &recovery{Backup: b, redis: redis}
	defer r.holdLease(ctx)()

	start := time.Now()
	if err := r.startEpoch(ctx); err != nil {
		return err
	}
	method, mend, err := r.plan(ctx)
	if err != nil {
		return err
	}
	b.log.Info("recovery started", "method", method, "epoch", r.marks.Epoch)
	if err := mend(ctx); err != nil {
		return err
	}
	if err := r.finish(ctx); err != nil {
		return err
	}
	b.recoveries.Add(1)
	b.log.Info("recovery finished", "method", method, "epoch", r.marks.Epoch, "took", time.Since(start).Round(time.Millisecond))
	return nil
}

// holdLease renews the lease and the heartbeat until the returned function gives
// the lease up. If they cannot be renewed they run out, which is safe.
func (r *recovery) holdLease(ctx context.Context) (release func()) {
	found, _ := r.redis.Found()
	done := make(chan struct{})
	var renewer sync.WaitGroup
	renewer.Go(func() {
		for {
			select {
			case <-done:
				_ = r.redis.Lease(context.WithoutCancel(ctx), 0)
				return
			case <-time.After(beatEvery):
				if r.redis.Lease(ctx, lease) == nil {
					_ = r.renewHeartbeat(ctx, found.Server)
				}
			}
		}
	})
	return func() {
		close(done)
		renewer.Wait()
	}
}

// startEpoch raises the epoch above both stores'. MySQL goes first: from then on
// no worker can apply an old batch, so its marks stand still.
func (r *recovery) startEpoch(ctx context.Context) error {
	found, lowestEpoch := r.redis.Found()
	lapsed, err := r.awaitLapse(ctx, found)
	if err != nil {
		return err
	}
	if found.Format > 0 && found.Format < models.Format {
		r.log.Info("upgrading the stores", "from_format", found.Format, "to_format", models.Format)
	}
	r.marks, err = r.withControl(ctx, func(_ *gorm.DB, c *control) error {
		if err := c.belongsWith(found); err != nil {
			return err
		}
		if c.isHeldByOtherThan(found.Server) && c.beat() != lapsed.beat() {
			return errHeldElsewhere
		}
		// A recovery that was overtaken must leave the epoch alone.
		if err := r.inForce(ctx); err != nil {
			return err
		}
		if c.Installation = cmp.Or(c.Installation, found.Installation); c.Installation == "" {
			// Redis takes a new id first, so that an overtaken recovery cannot coin one.
			c.Installation = rand.Text()
			if err := r.redis.StartEpoch(ctx, found.Epoch, c.Installation); err != nil {
				return err
			}
		}
		c.Epoch, c.Holder, c.Heartbeat = max(c.Epoch+1, lowestEpoch), found.Server, c.Heartbeat+1
		c.BlockedBy, c.BlockedReason = "", ""
		c.upgrade() // an older release refuses the backup from here on
		return nil
	})
	if err != nil {
		r.heartbeat.forget()
		return err
	}
	return r.redis.StartEpoch(ctx, r.marks.Epoch, r.marks.Installation)
}

// inForce fails if this recovery has been overtaken, as any step would.
func (r *recovery) inForce(ctx context.Context) error {
	_, err := r.redis.Documents(ctx)
	return err
}

// state describes Redis as seen from the backup.
func (r *recovery) state(ctx context.Context) (stored.State, error) {
	backlog, err := r.redis.Backlog(ctx, r.marks.progress(), 1)
	return backlog.State, err
}

// change writes to the backup, unless another recovery or another MySQL has come between.
func (r *recovery) change(ctx context.Context, change controlChange) (err error) {
	r.marks, err = r.withControl(ctx, ifUnmoved(r.marks, change))
	return err
}

// finish makes Redis ready. If the backup lacks anything, passes then refill it.
func (r *recovery) finish(ctx context.Context) error {
	redis, err := r.state(ctx)
	if err != nil {
		return err
	}
	err = r.change(ctx, func(_ *gorm.DB, c *control) error {
		// An open refill starts again, since its cursor means nothing to another server.
		if c.refilling() || redis.Base != c.applied() {
			c.openRefill(redis.Base)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return r.redis.Finish(ctx, r.marks.applied().Version)
}
