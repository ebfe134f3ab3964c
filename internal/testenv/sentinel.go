package testenv

import (
	"fmt"
	"net"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"roster/internal/servers"
)

const (
	sentinelName   = "roster"
	sentinelConfig = `sentinel monitor %[1]s %[2]s %[3]s 2
sentinel down-after-milliseconds %[1]s 1500
sentinel failover-timeout %[1]s 3000
sentinel parallel-syncs %[1]s 2
`
)

// SentinelGroup is a primary and two replicas, watched by three sentinels.
type SentinelGroup struct {
	// URL is for redis.ParseFailoverURL.
	URL string
	// Nodes hold the data. The first is the primary until a failover.
	Nodes []*servers.Redis

	sentinels []*redis.SentinelClient
}

// Sentinel starts a group, and returns once it is able to fail over. args go to
// each data node.
func Sentinel(t testing.TB, args ...string) *SentinelGroup {
	t.Helper()
	primary := Redis(t, args...)
	host, port, err := net.SplitHostPort(primary.Addr())
	check(t, err)
	replicaArgs := append(slices.Clone(args), "--replicaof", host, port)
	group := &SentinelGroup{Nodes: []*servers.Redis{primary, Redis(t, replicaArgs...), Redis(t, replicaArgs...)}}
	awaitReplicas(t, primary, 2)

	var addrs []string
	for range 3 {
		sentinel, err := servers.StartSentinel(t.Context(), t.TempDir(), fmt.Sprintf(sentinelConfig, sentinelName, host, port))
		check(t, err)
		t.Cleanup(sentinel.Kill)
		client := redis.NewSentinelClient(&redis.Options{Addr: sentinel.Addr()})
		t.Cleanup(func() { _ = client.Close() })
		addrs, group.sentinels = append(addrs, sentinel.Addr()), append(group.sentinels, client)
	}
	group.URL = "redis://" + addrs[0] + "?" + url.Values{"addr": addrs[1:], "master_name": {sentinelName}}.Encode()

	for _, sentinel := range group.sentinels {
		Eventually(t, "a sentinel knows the replicas and the other sentinels", func() bool {
			replicas := sentinel.Replicas(t.Context(), sentinelName).Val()
			replicas = slices.DeleteFunc(replicas, func(replica map[string]string) bool {
				return replica["master-link-status"] != "ok"
			})
			return len(replicas) == 2 && len(sentinel.Sentinels(t.Context(), sentinelName).Val()) == 2
		})
	}
	return group
}

func awaitReplicas(t testing.TB, primary *servers.Redis, count int) {
	t.Helper()
	conn := RedisClient(t, primary).Conn()
	defer conn.Close()
	Eventually(t, "the replicas are in sync", func() bool {
		// A message is replicated like a write, and leaves no key behind.
		check(t, conn.Publish(t.Context(), "testenv", "in sync?").Err())
		return conn.Wait(t.Context(), count, 100*time.Millisecond).Val() == int64(count)
	})
}

// Primary returns the node that all three sentinels call the primary. That is
// still the old one for a few seconds after it is killed.
func (g *SentinelGroup) Primary(t testing.TB) *servers.Redis {
	t.Helper()
	var primary *servers.Redis
	Eventually(t, "the sentinels agree on a primary", func() bool {
		votes := map[string]int{}
		for _, sentinel := range g.sentinels {
			if addr, err := sentinel.GetMasterAddrByName(t.Context(), sentinelName).Result(); err == nil {
				votes[net.JoinHostPort(addr[0], addr[1])]++
			}
		}
		for _, node := range g.Nodes {
			if votes[node.Addr()] == len(g.sentinels) {
				primary = node
			}
		}
		return primary != nil
	})
	return primary
}
