//go:build linux

package faults

import (
	"slices"
	"time"
)

// fault breaks something, and returns once it has been put right again. Roster
// must then heal by itself.
type fault struct {
	name   string
	spares service
	inject func(*rig)
}

// level is a durability level on one layout of Redis, with the faults that it
// promises to survive.
type level struct {
	name, durability string
	layout           layout
	redisArgs        []string
	seenMayBeLost    bool
	faults           []fault
}

var (
	atEveryLevel = []fault{
		{"kill Roster", allButBackup, (*rig).killRoster},
		{"pause Roster", allButBackup, func(r *rig) { r.pause(pick(r.random, r.instances...)) }},
		{"pause Redis", noService, func(r *rig) { r.pause(r.primary()) }},
		{"cut off MySQL", allButBackup, func(r *rig) { r.cut(r.mysqlLinks) }},
		{"restart Roster while MySQL is cut off", allButBackup, (*rig).restartWithoutMySQL},
		{"redis-cli --rdb while MySQL is cut off", allButBackup, (*rig).downloadSnapshot},
		{"new database", allButBackup, (*rig).emptyDatabase},
		{"old dump", allButBackup, (*rig).loadDump},
		{"too few replicas", nameChecks, func(r *rig) { r.refuseWrites(r.demandReplicas) }},
	}
	// These are kept from the partitions' level, so that it draws more partitions.
	besidePartitions = []fault{
		{"kill MySQL", allButBackup, (*rig).killMySQL},
		{"pause MySQL", allButBackup, func(r *rig) { r.pause(r.mysql) }},
		{"MySQL one commit behind, and read-only", allButBackup, (*rig).loseLastCommit},
		{"MySQL switchover", allButBackup, (*rig).switchMySQL},
		{"MySQL's disk is full", allButBackup, (*rig).fillMySQLDisk},
		{"MySQL rejects a row", allButBackup, (*rig).rejectRow},
		{"hung cache", fullService, (*rig).hangCache},
		{"full Redis", nameChecks, func(r *rig) { r.refuseWrites(r.fillMemory) }},
		{"Redis's disk is full", nameChecks, func(r *rig) { r.refuseWrites(r.fillRedisDisk) }},
		{"Redis's clock steps back", noService, (*rig).stepClockBack},
		{"delete an account's key", noService, func(r *rig) { r.damage(r.deleteAccountKey) }},
		{"delete one claim", noService, func(r *rig) { r.damage(r.deleteClaim) }},
		{"delete all claims", noService, func(r *rig) { r.damage(r.deleteClaims) }},
		{"delete the stream", noService, func(r *rig) { r.damage(r.deleteStream) }},
		{"delete the state", noService, func(r *rig) { r.damage(r.deleteState) }},
	}
	throughLinks = []fault{
		{"cut off Redis", noService, func(r *rig) { r.cut(r.redisLinks) }},
		{"lose Redis's replies", noService, (*rig).loseRedisReplies},
	}
	onOneRedis = []fault{
		{"late commit", noService, (*rig).lateCommits},
		{"restart a full Redis", noService, (*rig).restartFullRedis},
		{"Redis switchover", noService, (*rig).switchToNewRedis},
	}

	levels = []level{
		{
			name: "redis", durability: "redis",
			redisArgs: []string{"--appendonly", "yes", "--appendfsync", "always"},
			faults: slices.Concat(atEveryLevel, besidePartitions, throughLinks, onOneRedis, []fault{
				{"kill Redis", noService, (*rig).restartRedis},
				{"second fault in a refill", noService, func(r *rig) {
					r.interruptRefill(pick(r.random, r.emptyDatabase, r.loadDump), pick(r.random, r.restartRedis, r.killRosters, r.loadDump))
				}},
			}),
		},
		{
			name: "backup", durability: "backup", seenMayBeLost: true,
			redisArgs: []string{"--enable-debug-command", "local"},
			faults: slices.Concat(atEveryLevel, besidePartitions, throughLinks, onOneRedis, []fault{
				{"flush Redis", noService, (*rig).flush},
				{"old snapshot", noService, (*rig).restartRedis},
				{"flush Redis while MySQL is cut off", noService, func(r *rig) { r.loseRedisAlone(r.flush) }},
				{"old snapshot while MySQL is cut off", noService, func(r *rig) { r.loseRedisAlone(r.restartRedis) }},
				{"silent rollback to a snapshot", noService, (*rig).reloadSnapshot},
				{"silent rollback, key by key", noService, (*rig).restoreKeys},
				{"eviction", noService, func(r *rig) { r.damage(r.evict) }},
				{"late batch", noService, (*rig).lateBatch},
				{"second fault in a restore", noService, func(r *rig) {
					r.interruptRecovery(pick(r.random, r.flush, r.restartRedis), pick(r.random, r.flush, r.restartRedis, r.saveAndRestartRedis, r.killRosters))
				}},
			}),
		},
		{
			name: "sentinel", durability: "replica", layout: underSentinel, seenMayBeLost: true,
			faults: slices.Concat(atEveryLevel, besidePartitions, []fault{
				{"close Redis's connections", noService, (*rig).closeRedisConnections},
				{"kill a replica", fullService, (*rig).killReplica},
				{"kill the primary, promote", noService, (*rig).promoteAfterKill},
				{"pause the primary, promote", noService, (*rig).promoteAfterPause},
			}),
		},
		{
			name: "partitions", durability: "replica", layout: behindOneAddress, seenMayBeLost: true,
			redisArgs: []string{"--min-replicas-to-write", "1"},
			faults: slices.Concat(atEveryLevel, throughLinks, []fault{
				{"cut off a replica", fullService, (*rig).cutOffReplica},
				{"two primaries, the old one without MySQL", noService, (*rig).splitWithoutMySQL},
				{"two primaries, both with MySQL", noService, (*rig).splitWithMySQL},
				{"a replaced primary refuses writes", noService, (*rig).strandPrimary},
				{"Redis switchover", noService, (*rig).switchToReplica},
			}),
		},
	}
)

// schedule deals the level's faults like cards: each once, and then a new shuffle.
func (r *rig) schedule(l level, count int) []fault {
	var dealt []fault
	for len(dealt) < count {
		for _, i := range r.random.Perm(len(l.faults)) {
			dealt = append(dealt, l.faults[i])
		}
	}
	return dealt[:count]
}

// linger lets a fault last, at least until the probers have met it. Half the time
// it outlasts the lock, and now and then Roster's two-second timeouts for Redis,
// for a recovery's lease and for the heartbeat too.
func (r *rig) linger() {
	duration := time.Duration(r.random.Int64N(int64(2 * lockTimeout)))
	if r.random.IntN(12) == 0 {
		duration += 2500 * time.Millisecond
	}
	over := time.After(duration)
	r.awaitProbes()
	<-over
}
