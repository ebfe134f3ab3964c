package profiles

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"roster/internal/cache"
	"roster/internal/testenv"
	"roster/models"
)

func TestFlushedCacheHidesNoProfile(t *testing.T) {
	s := realSite(t)
	together(4, func(worker int) {
		for i := range 50 {
			id := "id" + strconv.Itoa(50*worker+i)
			expect(t, s.either(i), id, "")
			if i%5 == worker {
				s.redis.FlushAll(t.Context())
			}
			if _, err := s.either(i).Save(t.Context(), id, bio(id)); err != nil {
				t.Error(err)
			}
			expect(t, s.either(i+1), id, id)
		}
	})
	s.awaitFilter(t)
	for id := range many(200) {
		expect(t, s.two, id, id)
	}
}

func TestEvictingCacheHidesNoProfile(t *testing.T) {
	for _, policy := range []string{"volatile-lru", "allkeys-random"} {
		t.Run(policy, func(t *testing.T) {
			s := siteOn(t, testenv.Database(t), testenv.Redis(t, "--maxmemory", "3mb", "--maxmemory-policy", policy), patient())
			ballast := strings.Repeat("x", 100_000)
			for i := range 150 {
				id, earlier := "id"+strconv.Itoa(i), "id"+strconv.Itoa(i/2)
				expect(t, s.one, id, "")
				save(t, s.two, id, id)
				must(t, s.redis.Set(t.Context(), id, ballast, time.Hour).Err())
				expect(t, s.one, id, id)
				expect(t, s.two, earlier, earlier)
			}
			evicted := s.redis.InfoMap(t.Context(), "stats").Item("Stats", "evicted_keys")
			t.Logf("%s keys evicted, %d filter rebuilds", evicted, s.one.Stats().FilterRebuilds+s.two.Stats().FilterRebuilds)
			if count, _ := strconv.Atoi(evicted); count < 100 {
				t.Error("too little was evicted to show anything")
			}
		})
	}
}

func TestRolledBackCacheHidesNoProfile(t *testing.T) {
	server := testenv.Redis(t)
	s := siteOn(t, testenv.Database(t), server, patient())
	expect(t, s.one, "filtered", "")
	must(t, s.one.cache.Announce(t.Context(), "absent")) // a false positive
	expect(t, s.one, "absent", "")
	must(t, s.redis.Save(t.Context()).Err())
	save(t, s.one, "filtered", "here")
	save(t, s.one, "absent", "here")

	server.Kill()
	must(t, server.Start(t.Context()))
	testenv.Eventually(t, "the filter and the absent entry are back", func() bool { return s.redis.DBSize(t.Context()).Val() == 2 })
	expect(t, s.one, "absent", "here")
	expect(t, s.two, "filtered", "here")
}

func TestRebuildWaitsForAnUncommittedProfile(t *testing.T) {
	s := realSite(t)
	announced, commit := pauseAfter(t, s.two, tombstoneCheck)
	writer := saveLater(t, s.two, "ann", "hello")
	<-announced // to no filter, as there is none yet
	rebuild := getLater(t.Context(), s.one, "nobody")
	s.awaitBlocked(t, rebuild)
	commit()
	must(t, errors.Join(<-writer, <-rebuild))
	s.awaitFilter(t)
	expect(t, s.one, "ann", "hello")
}

func TestCacheLostAtTheCommit(t *testing.T) {
	server, dsn := testenv.Redis(t), testenv.Database(t)
	s := siteOn(t, dsn, server, patient())
	expect(t, s.one, "filtered", "")
	must(t, s.one.cache.Announce(t.Context(), "absent"))
	expect(t, s.one, "absent", "")
	save(t, s.one, "changed", "old")
	expect(t, s.one, "changed", "old")

	for _, id := range []string{"filtered", "absent", "changed"} {
		client := testenv.RedisClient(t, server)
		writer := newService(s.db, client, patient(), discard)
		t.Cleanup(writer.Close)
		afterQuery(t, writer, tombstoneCheck, func(context.Context) { _ = client.Close() })
		_, err := writer.Save(t.Context(), id, bio("new"))
		expectFailure(t, err, models.CodeUnavailable, true)
		expect(t, s.one, id, "new")
	}
}

func TestCallerGoneAtTheCommitStillInvalidates(t *testing.T) {
	s := realSite(t)
	save(t, s.one, "ann", "old")
	s.awaitFilter(t)
	ctx, cancel := context.WithCancel(t.Context())
	s.redis.AddHook(&secondPipeline{step: cancel})
	writer := newService(s.db, s.redis, patient(), discard)
	t.Cleanup(writer.Close)
	afterQuery(t, writer, tombstoneCheck, func(context.Context) { expect(t, s.one, "ann", "old") })
	_, err := writer.Save(ctx, "ann", bio("new"))
	must(t, err)
	expect(t, s.one, "ann", "new")
}

// secondPipeline steps in between a commit and its invalidation, which is a
// save's second pipeline of DELs.
type secondPipeline struct {
	seen int
	step func()
}

func (*secondPipeline) DialHook(next redis.DialHook) redis.DialHook          { return next }
func (*secondPipeline) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }
func (h *secondPipeline) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, commands []redis.Cmder) error {
		if commands[0].Name() == "del" {
			if h.seen++; h.seen == 2 {
				h.step()
			}
		}
		return next(ctx, commands)
	}
}

func TestMySQLDown(t *testing.T) {
	server := testenv.MySQL(t)
	dsn, err := server.NewDatabase(t.Context())
	must(t, err)
	s := siteOn(t, dsn, testenv.Redis(t), patient())
	for _, id := range []string{"cached", "cold", "leaving"} {
		save(t, s.one, id, id)
	}
	expect(t, s.one, "cached", "cached")
	expect(t, s.one, "leaving", "leaving")

	server.Pause()
	expectFailure(t, s.two.Delete(t.Context(), "leaving"), models.CodeUnavailable, true)
	if s.redis.Exists(t.Context(), "cache:{profile:leaving}").Val() != 0 {
		t.Error("a deleted profile is still cached")
	}

	server.Kill()
	for i := range 2 {
		expect(t, s.either(i), "cached", "cached")
		expectFailure(t, <-getLater(t.Context(), s.either(i), "cold"), models.CodeUnavailable, false)
		expectFailure(t, <-saveLater(t, s.either(i), "cached", "lost"), models.CodeUnavailable, false)
	}
	// A rebuild that cannot list the rows must not publish an empty filter.
	must(t, s.redis.Del(t.Context(), "cache:filter:profile").Err())
	expectFailure(t, <-getLater(t.Context(), s.two, "cold"), models.CodeUnavailable, false)

	must(t, server.Start(t.Context()))
	expect(t, s.one, "cold", "cold")
	expect(t, s.two, "cached", "cached")
}

func TestCacheDown(t *testing.T) {
	server, config := testenv.Redis(t), patient()
	config.RedisTimeout, config.MaxQueued = cache.Defended().RedisTimeout, 20
	s := siteOn(t, testenv.Database(t), server, config)
	must(t, s.one.AddMissing(t.Context(), many(100)))
	release := make(chan struct{})
	afterQuery(t, s.two, profileLoad, func(context.Context) { <-release })

	server.Kill()
	if status := expect(t, s.one, "id1", "id1"); status != "roster; fwd=bypass" {
		t.Errorf("status = %q", status)
	}
	expectFailure(t, <-saveLater(t, s.one, "ann", "refused"), models.CodeUnavailable, false)
	expect(t, s.one, "ann", "")

	admitted := config.MaxLoads + config.MaxQueued
	var readers []<-chan error
	queries := s.selectsDuring(t, func() {
		for id := range many(100) {
			readers = append(readers, getLater(t.Context(), s.two, id))
		}
		testenv.Eventually(t, "the overflow is refused", func() bool { return s.two.Stats().FailedReads == uint64(100-admitted) })
	})
	close(release)
	served := 0
	for _, reader := range readers {
		if err := <-reader; err == nil {
			served++
		} else {
			expectFailure(t, err, models.CodeBusy, false)
		}
	}
	t.Logf("100 reads at once: %d queries in progress, %d served", queries, served)
	if queries > config.MaxLoads || served != admitted {
		t.Errorf("want %d and %d", config.MaxLoads, admitted)
	}

	must(t, server.Start(t.Context()))
	testenv.Eventually(t, "a save succeeds", func() bool { return <-saveLater(t, s.one, "ann", "saved") == nil })
	expect(t, s.two, "ann", "saved")
}

func TestSaveThatCannotAnnounceWritesNothing(t *testing.T) {
	s := realSite(t)
	must(t, s.redis.Close())
	writer := newService(s.db, s.redis, patient(), discard)
	t.Cleanup(writer.Close)
	expectFailure(t, <-saveLater(t, writer, "ann", "hello"), models.CodeUnavailable, false)
	if s.rows(t) != 0 {
		t.Error("a row was written that the filter may not know")
	}
}

// The backup deletes a deleted account's profile, so it may be waiting for this row too.
func TestSavesThatQueueForARowDoNotEachWaitForAHungCache(t *testing.T) {
	server, config := testenv.Redis(t), patient()
	config.RedisTimeout = 100 * time.Millisecond
	s := siteOn(t, testenv.Database(t), server, config)
	must(t, s.db.Create(&row{"ann", bio("old")}).Error)
	holder := s.db.Begin()
	defer holder.Rollback()
	must(t, holder.Exec("UPDATE profiles SET bio = 'held'").Error)

	const writers = 4
	var saves []<-chan error
	for range writers {
		saves = append(saves, saveLater(t, s.one, "ann", "new"))
	}
	testenv.Eventually(t, "the saves queue for the row", func() bool { return s.serverStatus(t, "Innodb_row_lock_current_waits") >= writers })
	server.Pause()
	must(t, holder.Rollback().Error)

	waited := 0
	for _, done := range saves {
		err := <-done
		expectFailure(t, err, models.CodeUnavailable, false)
		if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded) {
			waited++
		}
	}
	if waited != 1 {
		t.Errorf("%d saves held the row until their wait for the cache ran out, want 1", waited)
	}
}
