//go:build linux

package faults

import (
	"database/sql"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"roster/internal/servers"
	"roster/internal/testenv"
	"roster/models"
	"roster/store"
)

// rig is two instances of Roster with their stores, all of which may be broken.
type rig struct {
	*workload
	random *rand.Rand

	instances []*instance
	// There is one link to each store for each instance. Under Sentinel there are
	// none to Redis, since the sentinels hand out the servers' own addresses.
	redisLinks, mysqlLinks []*link

	single *servers.Redis // or else:
	group  *sentinelGroup
	mysql  *servers.MySQL

	// The test's own ways into the stores, past the links.
	storeFlags []string
	redis      *redis.Client
	record     *store.Store
	db         *sql.DB
	database   string
}

func newRig(t *testing.T, durability string, redisArgs ...string) *rig {
	testenv.Binary(t) // before the clock starts
	dataDir := t.TempDir()
	r := &rig{workload: newWorkload(t, filepath.Join(dataDir, "mail")), mysql: testenv.MySQL(t)}
	r.random = rand.New(rand.NewPCG(*seed, clients))

	dsn, err := r.mysql.NewDatabase(t.Context())
	must(t, err)
	_, r.database, _ = strings.Cut(dsn, "/")
	r.db, err = sql.Open("mysql", dsn+"?multiStatements=true")
	must(t, err)
	r.db.SetMaxIdleConns(0) // a kept connection would not outlive the server
	t.Cleanup(func() { _ = r.db.Close() })

	if durability == "replica" {
		r.group = newSentinelGroup(t, redisArgs...)
		r.redis, r.storeFlags = r.group.client, []string{"--redis-mode", "sentinel", "--redis", r.group.URL}
	} else {
		r.single = testenv.Redis(t, redisArgs...)
		r.redis, r.storeFlags = testenv.RedisClient(t, r.single), []string{"--redis", r.single.URL()}
	}
	r.record = store.New(r.redis, false)

	for range 2 {
		flags := r.storeFlags
		if r.single != nil {
			toRedis := newLink(t, r.single.Addr())
			r.redisLinks, flags = append(r.redisLinks, toRedis), []string{"--redis", "redis://" + toRedis.Addr()}
		}
		toMySQL := newLink(t, r.mysql.Addr())
		r.mysqlLinks = append(r.mysqlLinks, toMySQL)
		r.instances = append(r.instances, startInstance(t, append([]string{
			"--durability", durability, "--data-dir", dataDir, "--mysql", strings.Replace(dsn, r.mysql.Addr(), toMySQL.Addr(), 1),
		}, flags...)...))
	}
	r.storeFlags = append(r.storeFlags, "--mysql", dsn)
	r.awaitHealed()
	return r
}

// primary returns the Redis that holds the record.
func (r *rig) primary() *servers.Redis {
	if r.group != nil {
		return r.group.Primary(r.t)
	}
	return r.single
}

// awaitHealed returns once either store could lose its data again: both are in
// one epoch, and the backup has all that Redis held when it was first ready.
func (r *rig) awaitHealed() {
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
		var epoch int64
		var applied models.Version
		err = r.db.QueryRow("SELECT epoch, applied_epoch, applied_counter FROM control").Scan(&epoch, &applied.Epoch, &applied.Counter)
		return err == nil && epoch == target.Epoch && applied.Compare(target.Last) >= 0
	})
	for _, in := range r.instances {
		testenv.Eventually(r.t, "each instance is ready", func() bool { return in.answers("/readyz") })
	}
}

// awaitWrites returns once the clients have had some more writes acknowledged.
func (r *rig) awaitWrites() {
	r.t.Helper()
	const some = 5
	before := r.successes(writes...)
	testenv.Eventually(r.t, "writes are acknowledged", func() bool { return r.successes(writes...) >= before+some })
}

func (r *rig) exec(statements string) {
	r.t.Helper()
	_, err := r.db.Exec(statements)
	must(r.t, err)
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }
