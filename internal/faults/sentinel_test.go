//go:build linux

package faults

import (
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"roster/internal/servers"
	"roster/internal/testenv"
)

// The sentinels are alert only while a promotion is wanted. On a busy machine
// they could otherwise replace a live primary, by a replica that lacks its writes.
const alert, calm = "1000", "600000"

type sentinelGroup struct {
	*testenv.SentinelGroup
	t       *testing.T
	options *redis.FailoverOptions
	// client follows the primary.
	client *redis.Client
	nodes  map[*servers.Redis]*redis.Client
}

func newSentinelGroup(t *testing.T, args ...string) *sentinelGroup {
	g := &sentinelGroup{SentinelGroup: testenv.Sentinel(t, args...), t: t, nodes: map[*servers.Redis]*redis.Client{}}
	var err error
	g.options, err = redis.ParseFailoverURL(g.URL)
	must(t, err)
	g.setDownAfter(calm)
	g.client = redis.NewFailoverClient(g.options)
	t.Cleanup(func() { _ = g.client.Close() })
	for _, node := range g.Nodes {
		g.nodes[node] = testenv.RedisClient(t, node)
	}
	return g
}

func (g *sentinelGroup) setDownAfter(milliseconds string) {
	for _, addr := range g.options.SentinelAddrs {
		sentinel := redis.NewSentinelClient(&redis.Options{Addr: addr})
		must(g.t, sentinel.Set(g.t.Context(), g.options.MasterName, "down-after-milliseconds", milliseconds).Err())
		must(g.t, sentinel.Close())
	}
}

func (g *sentinelGroup) others(node *servers.Redis) []*servers.Redis {
	return slices.DeleteFunc(slices.Clone(g.Nodes), func(other *servers.Redis) bool { return other == node })
}

func (g *sentinelGroup) reports(node *servers.Redis, line string) bool {
	return strings.Contains(g.nodes[node].Info(g.t.Context(), "replication").Val(), line)
}

// killAheadOfReplicas kills the primary once it has taken writes that no replica has.
func (g *sentinelGroup) killAheadOfReplicas(primary *servers.Redis, awaitWrite func()) {
	for _, replica := range g.others(primary) {
		replica.Pause()
		defer replica.Resume()
	}
	must(g.t, g.nodes[primary].ClientKillByFilter(g.t.Context(), "TYPE", "replica").Err())
	awaitWrite()
	primary.Kill()
}

// promote has the sentinels replace a primary that is dead or frozen. It returns
// when a replica first called itself the primary.
func (g *sentinelGroup) promote(old *servers.Redis) (promoted time.Time) {
	g.t.Helper()
	g.setDownAfter(alert)
	testenv.Eventually(g.t, "a replica is promoted", func() bool {
		return slices.ContainsFunc(g.others(old), func(node *servers.Redis) bool { return g.reports(node, "role:master") })
	})
	promoted = time.Now()
	// They can still abandon this promotion, and only alert ones try again.
	testenv.Eventually(g.t, "the sentinels name the new primary", func() bool { return g.Primary(g.t) != old })
	g.setDownAfter(calm)
	return promoted
}

// rejoin makes a node a replica, which the sentinels would do ten seconds later.
func (g *sentinelGroup) rejoin(node *servers.Redis) {
	g.t.Helper()
	primary := g.Primary(g.t)
	host, port, err := net.SplitHostPort(primary.Addr())
	must(g.t, err)
	must(g.t, g.nodes[node].Do(g.t.Context(), "REPLICAOF", host, port).Err())
	testenv.Eventually(g.t, "both replicas follow the primary", func() bool {
		return g.reports(primary, "connected_slaves:2") && g.reports(node, "master_link_status:up")
	})
}

func (r *rig) promoteAfterKill() {
	old := r.primary()
	r.group.killAheadOfReplicas(old, r.awaitWriteInRedis)
	r.group.promote(old)
	r.awaitWrites()
	must(r.t, old.Start(r.t.Context()))
	r.group.rejoin(old)
}

func (r *rig) promoteAfterPause() {
	old := r.primary()
	divergedAt := r.now()
	old.Pause()
	r.group.promote(old)
	r.awaitWrites()
	// An instance that has yet to hear from the sentinels reads from the old primary.
	spell := r.allowStaleReads(divergedAt, r.instances...)
	old.Resume()
	r.group.rejoin(old)
	spell.until = r.now()
}

func (r *rig) killReplica() {
	replica := pick(r.random, r.group.others(r.primary())...)
	replica.Kill()
	r.linger()
	must(r.t, replica.Start(r.t.Context()))
	r.group.rejoin(replica)
}

func (r *rig) closeRedisConnections() {
	must(r.t, r.redis.ClientKillByFilter(r.t.Context(), "TYPE", "normal").Err())
}
