package testenv

import (
	"net"
	"net/url"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"roster/internal/servers"
)

// ClusterGroup is a Redis Cluster of three primaries.
type ClusterGroup struct {
	// URL is for redis.ParseClusterURL.
	URL   string
	Nodes []*servers.Redis
}

// Cluster starts a cluster, and returns once every node serves its third of the
// slots. args go to each node.
func Cluster(t testing.TB, args ...string) *ClusterGroup {
	t.Helper()
	const size, slots = 3, 16384
	var (
		group   ClusterGroup
		addrs   []string
		clients []*redis.Client
	)
	for i := range size {
		bus := reservePort(t)
		node := Redis(t, append([]string{"--cluster-enabled", "yes", "--cluster-port", strconv.Itoa(bus.Number())}, args...)...)
		client := RedisClient(t, node)
		check(t, client.Do(t.Context(), "CLUSTER", "SET-CONFIG-EPOCH", i+1).Err())
		check(t, client.Do(t.Context(), "CLUSTER", "ADDSLOTSRANGE", i*slots/size, (i+1)*slots/size-1).Err())

		host, port, err := net.SplitHostPort(node.Addr())
		check(t, err)
		for _, earlier := range clients {
			check(t, earlier.Do(t.Context(), "CLUSTER", "MEET", host, port, bus.Number()).Err())
		}
		group.Nodes, addrs, clients = append(group.Nodes, node), append(addrs, node.Addr()), append(clients, client)
	}
	for _, client := range clients {
		Eventually(t, "a cluster node knows who serves each slot", func() bool {
			return strings.Contains(client.ClusterInfo(t.Context()).Val(), "cluster_state:ok")
		})
	}
	group.URL = "redis://" + addrs[0] + "?" + url.Values{"addr": addrs[1:]}.Encode()
	return &group
}

// reservePort keeps a port from other tests until this one ends.
func reservePort(t testing.TB) *servers.Port {
	t.Helper()
	port, err := servers.ReservePort()
	check(t, err)
	t.Cleanup(func() { runtime.KeepAlive(port) })
	return port
}
