//go:build linux

package faults

import "testing"

// TestCases plays faults that release 1 did not survive, one in each subtest.
// With -release1 every subtest must fail. So they use only what both programs
// have: HTTP, the commands, the log, and plain commands of Redis and MySQL.
func TestCases(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name string
		play func(*scene)
	}{
		{"a primary that is cut off acknowledges nothing that it loses", (*scene).primaryCutOff},
		{"two primaries that reach MySQL give no name twice", (*scene).twoPrimaries},
		{"a replaced primary stops answering", (*scene).replacedPrimary},
		{"reads follow a switchover of Redis", (*scene).redisSwitchover},

		{"a reloaded snapshot gives no name away", func(s *scene) { s.silentRollback(s.snapshot) }},
		{"a dump put back key by key gives no name away", func(s *scene) { s.silentRollback(s.dumpKeys) }},
		{"eviction frees no name", (*scene).eviction},
		{"a deleted key frees no name", (*scene).deletedKey},
		{"a refill keeps the only copy of an account", (*scene).refillAfterLoss},

		{"the backlog is copied while Redis refuses writes", (*scene).backlogWithoutTrim},
		{"a rejected row is named and a change frees the rest", func(s *scene) { s.rejectedRow(s.moveToAcceptedEmail) }},
		{"a rejected row is named and a deletion frees the rest", func(s *scene) { s.rejectedRow(s.deleteOwnAccount) }},
		{"serve starts while MySQL is down", (*scene).startWithoutMySQL},
		{"a MySQL that is behind stops nothing", (*scene).backupBehind},
		{"a MySQL that is behind and read-only stops nothing", (*scene).backupBehindAndReadOnly},
		{"the backup follows a switchover of MySQL", (*scene).mysqlSwitchover},
		{"a hung cache does not hold up the backup", (*scene).hungCache},

		{"fetching a snapshot starts no recovery", (*scene).fetchedSnapshot},
		{"a full Redis recovers after a restart", (*scene).restartWhenFull},
		{"a full Redis lets accounts be deleted", (*scene).deletionWhenFull},
		{"a lease ends though the clock went back", (*scene).clockStepsBack},
		{"a full Redis is reported", func(s *scene) { s.refusedWrites("redis_full", s.fillMemory) }},
		{"too few replicas are reported", func(s *scene) { s.refusedWrites("too_few_replicas", s.requireReplica) }},
		{"a failed save is reported", func(s *scene) { s.refusedWrites("disk", s.failSave) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.play(newScene(t))
		})
	}
}
