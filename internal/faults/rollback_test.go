//go:build linux

package faults

import (
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"roster/internal/testenv"
)

// These faults take Redis back to an earlier state.

func (r *rig) flush() { must(r.t, r.redis.FlushAll(r.t.Context()).Err()) }

func (r *rig) awaitNoSave() { awaitInfo(r.t, r.redis, "rdb_bgsave_in_progress:0") }

func (r *rig) saveSnapshot() {
	r.snapshotAt = r.now()
	// Redis refuses while it is saving in the background.
	testenv.Eventually(r.t, "Redis saves a snapshot", func() bool { return r.redis.Save(r.t.Context()).Err() == nil })
}

// restartRedis brings back its append-only file, or else its last snapshot.
func (r *rig) restartRedis() {
	r.addressed.Kill()
	must(r.t, r.addressed.Start(r.t.Context()))
}

func (r *rig) saveAndRestartRedis() {
	r.saveSnapshot()
	r.restartRedis()
}

func (r *rig) reloadSnapshot() {
	// An older snapshot is often of an earlier epoch or server, and easier to notice.
	if r.random.IntN(2) == 0 {
		r.saveSnapshot()
	}
	r.rollBackSilently(r.snapshotAt, func() { must(r.t, r.redis.Do(r.t.Context(), "DEBUG", "RELOAD", "NOSAVE").Err()) })
}

// restoreKeys puts a copy of each key back, in one transaction. Half the time it
// leaves the keys that were made after the copy.
func (r *rig) restoreKeys() {
	copiedAt := r.now()
	copies, err := r.redis.Eval(r.t.Context(), `
		local copies = {}
		for _, key in ipairs(redis.call('KEYS', '*')) do
			table.insert(copies, key)
			table.insert(copies, math.max(0, redis.call('PTTL', key)))
			table.insert(copies, redis.call('DUMP', key))
		end
		return copies`, nil).Slice()
	must(r.t, err)
	flushes := r.random.IntN(2) == 0
	r.rollBackSilently(copiedAt, func() {
		_, err := r.redis.TxPipelined(r.t.Context(), func(tx redis.Pipeliner) error {
			if flushes {
				tx.FlushDB(r.t.Context())
			}
			for key := range slices.Chunk(copies, 3) {
				tx.RestoreReplace(r.t.Context(), key[0].(string), time.Duration(key[1].(int64))*time.Millisecond, key[2].(string))
			}
			return nil
		})
		must(r.t, err)
	})
}

// rollBackSilently loses an acknowledged account with no restart, and at once
// offers its name to a stranger.
func (r *rig) rollBackSilently(copiedAt int64, rollBack func()) {
	c := r.anyDirector()
	p, password := r.register(c)
	epoch := r.marks().Epoch
	spell := r.allowStaleReads(copiedAt, r.instances...)
	rollBack()

	answered := make(chan operation, 1)
	go func() { answered <- c.signUp(p, 0, 1) }()
	testenv.Eventually(r.t, "the rollback is noticed", func() bool { return r.marks().Epoch > epoch })
	spell.until = r.now()
	<-answered
	c.inquire(p, password)
}
