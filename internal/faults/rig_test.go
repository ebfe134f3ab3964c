//go:build linux

package faults

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"roster/internal/servers"
	"roster/internal/testenv"
	"roster/store"
)

// layout is how the Redis servers of a rig are set up.
type layout int

const (
	oneRedis layout = iota
	underSentinel
	// behindOneAddress is a primary and two replicas. The test does the promoting.
	behindOneAddress
)

// rig is two instances of Roster with their stores, all of which may be broken.
type rig struct {
	*workload
	random     *rand.Rand
	durability string

	instances []*instance
	// There is one link to each store for each instance. Under Sentinel there are
	// none to Redis, since the sentinels hand out the servers' own addresses.
	redisLinks, mysqlLinks []*link

	redisArgs []string
	// addressed is the Redis that the instances are meant to reach. It is nil under Sentinel.
	addressed *servers.Redis
	group     *sentinelGroup
	replicas  *replicaSet
	cache     *servers.Redis
	// standby is nil until the first switchover.
	mysql, standby *servers.MySQL

	// The test's own ways into the stores, past the links.
	redis  *redis.Client
	record *store.Store
	db     *sql.DB

	archive     eventArchive
	snapshotAt  int64
	staleSpells []*staleSpell

	// resident is the number of an account that no fault and no client changes.
	resident              int
	probers               []*prober
	probes, excusedProbes atomic.Int64
}

const backupDatabase = "roster"

func newRig(t *testing.T, durability string, redisLayout layout, redisArgs ...string) *rig {
	testenv.Binary(t) // before the clock starts
	dataDir := t.TempDir()
	r := &rig{
		workload: newWorkload(t, filepath.Join(dataDir, "mail")), random: rand.New(rand.NewPCG(*seed, clients)),
		durability: durability, redisArgs: redisArgs, cache: testenv.Redis(t), archive: eventArchive{},
	}
	r.useMySQL(startBackupServer(t))
	switch redisLayout {
	case oneRedis:
		r.useRedis(testenv.Redis(t, redisArgs...))
	case behindOneAddress:
		r.replicas = newReplicaSet(t, redisArgs...)
		r.useRedis(r.replicas.nodes[0].Redis)
	case underSentinel:
		r.group = newSentinelGroup(t, redisArgs...)
		r.redis, r.record = r.group.client, store.New(r.group.client, false)
	}

	for range 2 {
		flags := r.redisFlags()
		if r.addressed != nil {
			toRedis := newLink(t, r.addressed.Addr())
			r.redisLinks, flags = append(r.redisLinks, toRedis), []string{"--redis", "redis://" + toRedis.Addr()}
		}
		toMySQL := newLink(t, r.mysql.Addr())
		r.mysqlLinks = append(r.mysqlLinks, toMySQL)
		r.instances = append(r.instances, startInstance(t, append(flags,
			"--durability", durability, "--data-dir", dataDir, "--cache-redis", r.cache.URL(), "--mysql", rosterDSN(toMySQL.Addr()),
		)...))
	}
	r.awaitHealed()
	return r
}

// startBackupServer gives Roster a user of its own, since read_only does not stop root.
func startBackupServer(t *testing.T) *servers.MySQL {
	server := testenv.MySQL(t)
	_, err := connectAsRoot(t, server, "").Exec(fmt.Sprintf(
		"CREATE DATABASE %[1]s; CREATE USER roster; GRANT ALL ON %[1]s.* TO roster", backupDatabase))
	must(t, err)
	return server
}

func rosterDSN(addr string) string { return "roster@tcp(" + addr + ")/" + backupDatabase }

func connectAsRoot(t *testing.T, server *servers.MySQL, database string) *sql.DB {
	db, err := sql.Open("mysql", "root@tcp("+server.Addr()+")/"+database+"?multiStatements=true")
	must(t, err)
	db.SetMaxIdleConns(0) // a kept connection would not outlive the server
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func (r *rig) useMySQL(server *servers.MySQL) {
	r.mysql, r.db = server, connectAsRoot(r.t, server, backupDatabase)
}

func (r *rig) useRedis(server *servers.Redis) {
	r.addressed, r.redis = server, testenv.RedisClient(r.t, server)
	r.record = store.New(r.redis, false)
}

func (r *rig) redisFlags() []string {
	if r.group != nil {
		return []string{"--redis-mode", "sentinel", "--redis", r.group.URL}
	}
	return []string{"--redis", r.addressed.URL()}
}

// storeFlags lead a command past the links.
func (r *rig) storeFlags() []string {
	return append(r.redisFlags(), "--mysql", rosterDSN(r.mysql.Addr()))
}

// primary returns the Redis that holds the record.
func (r *rig) primary() *servers.Redis {
	if r.group != nil {
		return r.group.Primary(r.t)
	}
	return r.addressed
}

func (r *rig) exec(statements string) {
	r.t.Helper()
	_, err := r.db.Exec(statements)
	must(r.t, err)
}

// configure changes a setting of the primary, and returns the function that changes it back.
func (r *rig) configure(name, value string) (undo func()) {
	r.t.Helper()
	before, err := r.redis.ConfigGet(r.t.Context(), name).Result()
	must(r.t, err)
	must(r.t, r.redis.ConfigSet(r.t.Context(), name, value).Err())
	return func() { must(r.t, r.redis.ConfigSet(r.t.Context(), name, before[name]).Err()) }
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }
