package cache

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"roster/internal/servers"
	"roster/internal/testenv"
)

func TestHungRedisIsLeftAloneUntilItAnswers(t *testing.T) {
	server, config := testenv.Redis(t), patient(Defended())
	config.RedisTimeout = 200 * time.Millisecond
	var log bytes.Buffer
	c := New(testenv.RedisClient(t, server), newMemory("a", "1").source(), config, slog.New(slog.NewTextHandler(&log, nil)))
	t.Cleanup(c.Close)

	server.Pause()
	began := time.Now()
	for range 100 {
		expect(t, c, "a", "1", Bypassed)
	}
	// Only the first read and the probes have tried Redis.
	if stats := c.Stats(); !stats.RedisDown || stats.RedisErrors > 1+uint64(time.Since(began)/config.RedisTimeout) || stats.RedisErrors > 50 {
		t.Errorf("stats = %+v", stats)
	}
	if c.Reachable(t.Context()) == nil || c.Invalidate(t.Context(), "a") == nil {
		t.Error("a writer was not told of the outage")
	}

	server.Resume()
	testenv.Eventually(t, "the cache is used again", func() bool {
		result, _ := c.Get(t.Context(), "a")
		return result.Outcome == Hit
	})
	c.Close()
	if lines := strings.Count(log.String(), "\n"); lines < 1 || lines > 1+int(time.Since(began)/warnEvery) {
		t.Errorf("logged:\n%s", &log)
	}
}

func TestCallersDeadlineIsNoOutage(t *testing.T) {
	server := testenv.Redis(t)
	c := open(t, testenv.RedisClient(t, server), newMemory("a", "1"), patient(Defended()))
	server.Pause()
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, _, err := c.read(ctx, "a")
	if stats := c.Stats(); err == nil || stats.RedisDown || stats.RedisErrors > 0 {
		t.Errorf("got %v, and %+v", err, stats)
	}
}

func TestFullRedisStillServesAndTakesWrites(t *testing.T) {
	client, m := realRedis(t), newMemory("a", "1")
	c := open(t, client, m, patient(Defended()))
	expect(t, c, "a", "1", Loaded)
	must(t, client.ConfigSet(t.Context(), "maxmemory", "1").Err())
	write(t, c, m, "b", "2")
	expect(t, c, "b", "2", Bypassed)
	expect(t, c, "a", "1", Hit)
}

func rollBack(t *testing.T, server *servers.Redis, client *redis.Client) {
	t.Helper()
	server.Kill()
	must(t, server.Start(t.Context()))
	testenv.Eventually(t, "the snapshot is loaded", func() bool { return client.DBSize(t.Context()).Val() > 0 })
}

func TestSnapshotBringsNothingBack(t *testing.T) {
	server, m := testenv.Redis(t), newMemory("changed", "v1", "leased", "v1")
	client := testenv.RedisClient(t, server)
	c := open(t, client, m, patient(Defended()))
	expect(t, c, "changed", "v1", Loaded)
	expect(t, c, "filtered", "", Filtered)
	must(t, c.Announce(t.Context(), "absent"))
	expect(t, c, "absent", "", Loaded)
	loading := hold(&m.afterLoad)
	slow := getLater(t.Context(), c, "leased")
	loading.await(t, 1)
	loading.letOthersPass()
	must(t, client.Save(t.Context()).Err())

	for _, key := range []string{"changed", "filtered", "absent", "leased"} {
		write(t, c, m, key, "v2")
	}
	oldServer, _, _ := strings.Cut(strings.TrimPrefix(client.Get(t.Context(), c.filter.key).Val(), "ready "), " ")
	rollBack(t, server, client)
	loading.open()
	<-slow

	c.servers.add(oldServer, time.Now().Add(time.Hour)) // as if the restart had taken no time
	expect(t, c, "filtered", "v2", Loaded)
	expect(t, c, "absent", "v2", Loaded)
	c.servers.add(oldServer, time.Now().Add(-trustFor))
	expect(t, c, "changed", "v2", Loaded)
	expect(t, c, "leased", "v2", Loaded)
}

func TestSnapshotInMidRebuild(t *testing.T) {
	server, m := testenv.Redis(t), newMemory()
	client := testenv.RedisClient(t, server)
	c := open(t, client, m, filtered())
	scanning, rebuilt := hold(&m.afterScan), make(chan error)
	go func() { rebuilt <- c.filter.rebuild(t.Context()) }()
	scanning.await(t, 1)
	must(t, client.Save(t.Context()).Err())
	write(t, c, m, "a", "1")
	rollBack(t, server, client)
	scanning.open()
	<-rebuilt
	expect(t, c, "a", "1", Loaded)
}
