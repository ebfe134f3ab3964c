package testenv_test

import (
	"strconv"
	"testing"

	"github.com/redis/go-redis/v9"

	"roster/internal/testenv"
)

func TestSentinelGroupFailsOver(t *testing.T) {
	t.Parallel()
	group := testenv.Sentinel(t)
	options, err := redis.ParseFailoverURL(group.URL)
	must(t, err)
	client := redis.NewFailoverClient(options)
	defer client.Close()
	must(t, client.Set(t.Context(), "name", "ann", 0).Err())
	for _, node := range group.Nodes {
		direct := testenv.RedisClient(t, node)
		testenv.Eventually(t, "the write is on every node", func() bool { return direct.Exists(t.Context(), "name").Val() == 1 })
	}

	old := group.Primary(t)
	old.Kill()

	testenv.Eventually(t, "a replica is promoted", func() bool { return group.Primary(t) != old })
	testenv.Eventually(t, "the client finds the new primary", func() bool {
		return client.Del(t.Context(), "name").Val() == 1
	})
}

func TestClusterSpreadsKeys(t *testing.T) {
	t.Parallel()
	group := testenv.Cluster(t)
	options, err := redis.ParseClusterURL(group.URL)
	must(t, err)
	client := redis.NewClusterClient(options)
	defer client.Close()

	for i := range 30 {
		must(t, client.Set(t.Context(), strconv.Itoa(i), i, 0).Err())
	}
	for _, node := range group.Nodes {
		if keys, err := testenv.RedisClient(t, node).DBSize(t.Context()).Result(); keys == 0 {
			t.Errorf("%s has no keys (%v)", node.Addr(), err)
		}
	}
}
