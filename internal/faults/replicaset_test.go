//go:build linux

package faults

import (
	"net"
	"slices"
	"testing"

	"github.com/redis/go-redis/v9"

	"roster/internal/servers"
	"roster/internal/testenv"
)

// replicaSet is three Redis servers that replicate through links.
type replicaSet struct {
	t     *testing.T
	nodes []*redisNode
}

type redisNode struct {
	*servers.Redis
	client *redis.Client
	// uplink leads to the node's primary.
	uplink *link
}

// newReplicaSet makes the first node the primary.
func newReplicaSet(t *testing.T, args ...string) *replicaSet {
	set := &replicaSet{t: t}
	for range 3 {
		server := testenv.Redis(t, args...)
		set.nodes = append(set.nodes, &redisNode{server, testenv.RedisClient(t, server), newLink(t, server.Addr())})
	}
	set.follow(set.nodes[0], set.nodes[1:]...)
	return set
}

// roles returns the node of a server, and the other two.
func (s *replicaSet) roles(primary *servers.Redis) (*redisNode, []*redisNode) {
	i := slices.IndexFunc(s.nodes, func(node *redisNode) bool { return node.Redis == primary })
	return s.nodes[i], slices.Delete(slices.Clone(s.nodes), i, i+1)
}

// follow returns once each replica has stopped taking writes of its own.
func (s *replicaSet) follow(primary *redisNode, replicas ...*redisNode) {
	for _, replica := range replicas {
		replica.uplink.pointTo(primary.Addr())
		replica.uplink.Heal()
		// Redis ignores an address that it follows already, and would take a second to dial it again.
		replicate(s.t, replica.client, primary.Addr())
		replicate(s.t, replica.client, replica.uplink.Addr())
	}
}

func replicate(t *testing.T, replica *redis.Client, primaryAddr string) {
	host, port, err := net.SplitHostPort(primaryAddr)
	must(t, err)
	// Redis refuses while it loads its primary's data.
	testenv.Eventually(t, "Redis becomes a replica", func() bool { return replica.Do(t.Context(), "REPLICAOF", host, port).Err() == nil })
}

func (s *replicaSet) promote(node *redisNode) {
	must(s.t, node.client.Do(s.t.Context(), "REPLICAOF", "NO", "ONE").Err())
}
