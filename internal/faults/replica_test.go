//go:build linux

package faults

import (
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/redis/go-redis/v9"

	"roster/internal/servers"
	"roster/internal/testenv"
)

// crowd signs up new names without a pause for thought. A name's number is its password's too.
type crowd struct {
	mu           sync.Mutex
	acknowledged []acknowledgement
	unconfirmed  int
}

type acknowledgement struct {
	number int
	at     time.Time
}

func memberName(number int) string { return fmt.Sprint("member-", number) }

func memberSignUp(number int) request {
	return signUpRequest(memberName(number), memberName(number)+"@example.com", number)
}

func (c *crowd) start(r *rig) (stop func()) {
	var stopping atomic.Bool
	var running sync.WaitGroup
	for id := range clients {
		running.Go(func() {
			for ; !stopping.Load(); time.Sleep(rest / 2) {
				number := r.fresh()
				a, _ := r.instances[id%2].call(memberSignUp(number))
				c.mu.Lock()
				if a.status == http.StatusCreated {
					c.acknowledged = append(c.acknowledged, acknowledgement{number, time.Now()})
				} else {
					c.unconfirmed++
				}
				c.mu.Unlock()
			}
		})
	}
	return func() {
		stopping.Store(true)
		running.Wait()
	}
}

func (c *crowd) since(start time.Time) (found []acknowledgement) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, a := range c.acknowledged {
		if a.at.After(start) {
			found = append(found, a)
		}
	}
	return found
}

func TestReplicaDurability(t *testing.T) {
	t.Parallel()
	t.Run("a promotion loses no acknowledged sign-up", testPromotion)
	t.Run("on a Cluster", testCluster)
}

func testPromotion(t *testing.T) {
	r := newRig(t, "replica", underSentinel)
	healMySQL := cutLinks(r.mysqlLinks...)
	var members crowd
	stop := members.start(r)
	defer stop()
	testenv.Eventually(t, "100 sign-ups succeed", func() bool { return len(members.since(r.began)) >= 100 })

	// Without WAIT, the sign-ups that only the primary has would be acknowledged.
	old := r.primary()
	r.group.killAheadOfReplicas(old, func() {
		r.awaitWriteInRedis()
		r.awaitWriteInRedis()
	})
	if rows := len(r.accountsInMySQL()); rows != 0 {
		t.Fatalf("the backup has %d accounts, so the replica is not all that could save them", rows)
	}
	// The recovery that follows a promotion needs the backup.
	healMySQL()
	promoted := r.group.promote(old)
	testenv.Eventually(t, "sign-ups resume", func() bool { return len(members.since(promoted)) >= 20 })
	stop()
	after := members.since(promoted)
	t.Logf("%d sign-ups were acknowledged before the promotion, and %d refused; the first 201 came %.2f s after it",
		len(members.acknowledged)-len(after), members.unconfirmed, after[0].at.Sub(promoted).Seconds())

	must(t, old.Start(t.Context()))
	r.group.rejoin(old)
	r.auditStores()
	inRedis := r.accountsInRedis()
	for _, a := range members.acknowledged {
		if _, kept := inRedis[memberName(a.number)]; !kept {
			t.Errorf("%s was acknowledged, and is lost", memberName(a.number))
		}
	}
}

func testCluster(t *testing.T) {
	cluster := testenv.Cluster(t)
	dsn := testenv.Database(t)
	config, err := mysql.ParseDSN(dsn)
	must(t, err)
	toMySQL := newLink(t, config.Addr)
	in := startInstance(t, "--durability", "replica", "--redis-mode", "cluster", "--redis", cluster.URL,
		"--mysql", strings.Replace(dsn, config.Addr, toMySQL.Addr(), 1), "--data-dir", t.TempDir())
	var number int
	signUp := func() answer {
		number++
		a, _ := in.call(memberSignUp(number))
		return a
	}
	succeeds := func() bool { return signUp().status == http.StatusCreated }

	testenv.Eventually(t, "with no replica, MySQL confirms a sign-up", succeeds)
	toMySQL.Cut()
	testenv.Eventually(t, "with neither, a sign-up may have been saved", func() bool {
		a := signUp()
		if a.status == http.StatusCreated {
			t.Fatal("a sign-up was acknowledged with no replica and no MySQL")
		}
		return a.status == http.StatusServiceUnavailable && strings.Contains(a.Detail, "may have been saved")
	})
	toMySQL.Heal()

	primary, replica := addRecordReplica(t, cluster)
	testenv.Eventually(t, "the epoch is sealed", func() bool { return isSealed(t, primary) })
	toMySQL.Cut()
	testenv.Eventually(t, "with no MySQL, the replica confirms a sign-up", succeeds)
	conn := replica.Conn()
	defer conn.Close()
	must(t, conn.ReadOnly(t.Context()).Err())
	if found, err := conn.Exists(t.Context(), "{roster}:account:"+memberName(number)).Result(); found != 1 {
		t.Errorf("the replica lacks an acknowledged account (error: %v)", err)
	}
}

// addRecordReplica gives a replica to the one primary that holds the record.
func addRecordReplica(t *testing.T, cluster *testenv.ClusterGroup) (primary, replica *redis.Client) {
	options, err := redis.ParseClusterURL(cluster.URL)
	must(t, err)
	client := redis.NewClusterClient(options)
	t.Cleanup(func() { _ = client.Close() })
	primary, err = client.MasterForKey(t.Context(), "{roster}")
	must(t, err)
	id, err := primary.Do(t.Context(), "CLUSTER", "MYID").Text()
	must(t, err)

	bus, err := servers.ReservePort()
	must(t, err)
	node := testenv.Redis(t, "--cluster-enabled", "yes", "--cluster-port", strconv.Itoa(bus.Number()))
	host, port, err := net.SplitHostPort(node.Addr())
	must(t, err)
	for _, member := range cluster.Nodes {
		must(t, testenv.RedisClient(t, member).Do(t.Context(), "CLUSTER", "MEET", host, port, bus.Number()).Err())
	}
	replica = testenv.RedisClient(t, node)
	testenv.Eventually(t, "the new node follows the record's primary", func() bool {
		return strings.Contains(replica.ClusterInfo(t.Context()).Val(), "cluster_state:ok") && replica.ClusterReplicate(t.Context(), id).Err() == nil
	})
	return primary, replica
}
