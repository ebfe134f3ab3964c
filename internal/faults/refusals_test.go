//go:build linux

package faults

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/redis/go-redis/v9"

	"roster/internal/testenv"
)

// These faults make Redis refuse writes, while it goes on answering reads.

// refuseWrites strikes while there is a backlog, which must still reach MySQL.
func (r *rig) refuseWrites(refuse func() (undo func())) {
	heal := cutLinks(r.mysqlLinks...)
	r.awaitWriteInRedis()
	defer refuse()()
	heal()
	r.linger()
	r.awaitBackup()
	r.awaitReady(r.instances...)
	testenv.Eventually(r.t, "roster status says that writes are refused", func() bool { return r.status().WritesRefused != "" })
}

func (r *rig) demandReplicas() (undo func()) { return r.configure("min-replicas-to-write", "3") }

func (r *rig) fillMemory() (undo func()) { return r.configure("maxmemory", "1") }

// fillRedisDisk makes a save fail, which is all that Redis sees of a full disk.
// A folder in the snapshot's place does that with no mount, for root too.
func (r *rig) fillRedisDisk() (undo func()) {
	snapshot := filepath.Join(r.primary().Dir(), "dump.rdb")
	r.awaitNoSave()
	if err := os.Remove(snapshot); !errors.Is(err, fs.ErrNotExist) {
		must(r.t, err)
	}
	must(r.t, os.Mkdir(snapshot, 0o700))
	// Only a Redis that is meant to save stops after a failed save.
	stopSaving := r.configure("save", "86400 1")
	must(r.t, r.redis.Do(r.t.Context(), "BGSAVE", "SCHEDULE").Err())
	testenv.Eventually(r.t, "Redis refuses writes", func() bool {
		return redis.HasErrorPrefix(r.redis.Del(r.t.Context(), "no such key").Err(), "MISCONF")
	})
	return func() {
		must(r.t, os.Remove(snapshot))
		r.saveSnapshot()
		stopSaving()
	}
}

// restartFullRedis needs a recovery with no memory to spare, and then a deletion.
func (r *rig) restartFullRedis() {
	c := r.anyDirector()
	p, password := r.register(c)
	var session string
	testenv.Eventually(r.t, "a sign-in succeeds", func() bool {
		session = c.signIn(p, 0, password)
		return session != ""
	})

	heal := cutLinks(r.redisLinks...)
	r.saveAndRestartRedis()
	defer r.fillMemory()()
	heal()
	r.awaitHealed()
	testenv.Eventually(r.t, "a full Redis lets an account be deleted", func() bool {
		c.deleteAccount(p, 0, password, session)
		return c.checkName(p, 0).outcome == succeeded
	})
}
