//go:build linux

package faults

import (
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"roster/internal/stored"
	"roster/internal/testenv"
	"roster/models"
	"roster/store"
)

// awaitHealed returns once any part could fail again.
func (r *rig) awaitHealed() {
	r.t.Helper()
	r.awaitBackup()
	if r.durability == "replica" {
		testenv.Eventually(r.t, "both replicas have a sealed epoch", func() bool {
			return isSealed(r.t, r.redis) && bothReplicasConfirm(r.t, r.redis)
		})
	}
	r.awaitReady(r.instances...)
}

// awaitBackup returns once both stores are in one epoch, no refill or repair is
// open, and the backup has all that Redis held when it was first ready.
func (r *rig) awaitBackup() {
	r.t.Helper()
	var target store.Marks
	testenv.Eventually(r.t, "the stores heal, and the backup catches up", func() bool {
		marks, err := r.record.Marks(r.t.Context())
		if err != nil || !marks.Ready {
			return false
		}
		if marks.Epoch != target.Epoch {
			target = marks
		}
		if repairing, err := r.redis.HExists(r.t.Context(), stored.StateKey, "repairing").Result(); err != nil || repairing {
			return false
		}
		var epoch int64
		var applied models.Version
		err = r.db.QueryRow("SELECT epoch, applied_epoch, applied_counter FROM control WHERE refill_phase = ''").
			Scan(&epoch, &applied.Epoch, &applied.Counter)
		return err == nil && epoch == target.Epoch && applied.Compare(target.Last) >= 0
	})
}

func (r *rig) awaitReady(instances ...*instance) {
	r.t.Helper()
	for _, in := range instances {
		testenv.Eventually(r.t, "each instance is ready", func() bool { return in.answers("/readyz") })
	}
}

func isSealed(t *testing.T, primary *redis.Client) bool {
	state := primary.HGetAll(t.Context(), stored.StateKey).Val()
	return state["epoch"] != "" && state["sealed"] == state["epoch"]
}

func bothReplicasConfirm(t *testing.T, primary *redis.Client) bool {
	// A message is replicated like a write, and leaves no key behind.
	pipe := primary.Pipeline()
	pipe.Publish(t.Context(), "faults", "in sync?")
	wait := pipe.Do(t.Context(), "WAIT", 2, 50)
	_, err := pipe.Exec(t.Context())
	return err == nil && wait.Val() == int64(2)
}

// awaitWrites returns once the clients have had some more writes acknowledged.
func (r *rig) awaitWrites() {
	r.t.Helper()
	const some = 5
	before := r.successes(writes...)
	testenv.Eventually(r.t, "writes are acknowledged", func() bool { return r.successes(writes...) >= before+some })
}

// awaitWriteInRedis returns once Redis has taken another write, acknowledged or not.
func (r *rig) awaitWriteInRedis() {
	r.t.Helper()
	before := r.marks()
	testenv.Eventually(r.t, "Redis takes a write", func() bool { return r.marks().Last != before.Last })
}

// marks tries again, since a slow machine can make one call time out.
func (r *rig) marks() (marks store.Marks) {
	r.t.Helper()
	testenv.Eventually(r.t, "Redis gives its marks", func() bool {
		var err error
		marks, err = r.record.Marks(r.t.Context())
		return err == nil
	})
	return marks
}

// awaitInfo returns once a server's INFO has all the given lines.
func awaitInfo(t *testing.T, server *redis.Client, lines ...string) {
	t.Helper()
	testenv.Eventually(t, "Redis reports "+strings.Join(lines, " and "), func() bool {
		info := server.Info(t.Context()).Val()
		for _, line := range lines {
			if !strings.Contains(info, line) {
				return false
			}
		}
		return true
	})
}
