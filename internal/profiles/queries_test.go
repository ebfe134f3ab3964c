package profiles

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
)

func TestColdProfileCostsOneQuery(t *testing.T) {
	s := realSite(t)
	save(t, s.one, "ann", "hello")
	s.awaitFilter(t)
	queries := s.selectsDuring(t, func() {
		together(1000, func(i int) { expect(t, s.either(i), "ann", "hello") })
	})
	t.Logf("1,000 concurrent reads: %d queries", queries)
	if queries != 1 {
		t.Error("want one query")
	}
}

func TestAccountsWithNoProfileCostFewQueries(t *testing.T) {
	s := realSite(t)
	must(t, s.one.AddMissing(t.Context(), many(5000)))
	// The cache starts empty, so the count includes the filter's rebuild.
	queries := s.selectsDuring(t, func() {
		together(50, func(reader int) {
			for i := range 200 {
				expect(t, s.either(i), "none"+strconv.Itoa(200*reader+i), "")
			}
		})
	})
	t.Logf("10,000 reads of different accounts, beside 5,000 profiles: %d queries", queries)
	if queries > 100 {
		t.Error("want 100 at most")
	}
	for i := 0; i < 5000; i += 97 { // the filter holds every page of the scan
		id := "id" + strconv.Itoa(i)
		expect(t, s.two, id, id)
	}
}

func TestReadAfterAnUpdateIsNeverOld(t *testing.T) {
	s := realSite(t)
	save(t, s.one, "ann", "0")
	var acknowledged, reads, old atomic.Int64
	check := func(service *Service) {
		floor := acknowledged.Load()
		profile, _, err := service.Get(t.Context(), "ann")
		if err != nil {
			t.Error(err)
		}
		if version, _ := strconv.ParseInt(profile.Bio, 10, 64); version < floor {
			old.Add(1)
		}
		reads.Add(1)
	}
	updating, stop := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	defer readers.Wait()
	defer stop()
	for i := range 2 {
		readers.Go(func() {
			for updating.Err() == nil && !t.Failed() {
				check(s.either(i))
			}
		})
	}
	for version := 1; version <= 1000; version++ {
		save(t, s.either(version), "ann", strconv.Itoa(version))
		acknowledged.Store(int64(version))
		check(s.either(version / 2))
	}
	t.Logf("1,000 updates, %d reads, %d old; %d fills dropped", reads.Load(), old.Load(), s.one.Stats().DroppedFills+s.two.Stats().DroppedFills)
	if old.Load() > 0 {
		t.Error("want no old value")
	}
}

func TestSlowReaderCannotFillAReplacedProfile(t *testing.T) {
	onBothStacks(t, func(t *testing.T, s *site) {
		save(t, s.one, "ann", "v1")
		// The reader starts after the announcement, so only the invalidation can stop it.
		announced, commit := pauseAfter(t, s.two, tombstoneCheck)
		loaded, fill := pauseAfter(t, s.one, profileLoad)
		s.awaitFilter(t)
		writer := saveLater(t, s.two, "ann", "v2")
		<-announced
		reader := getLater(t.Context(), s.one, "ann")
		<-loaded
		commit()
		must(t, <-writer)
		fill()
		must(t, <-reader)
		expect(t, s.one, "ann", "v2")
		expect(t, s.two, "ann", "v2")
	})
}

func TestCancelledCallerDoesNotFailTheOthers(t *testing.T) {
	s := realSite(t)
	loaded, fill := pauseAfter(t, s.one, profileLoad)
	save(t, s.one, "ann", "hello")
	s.awaitFilter(t)
	queries := s.selectsDuring(t, func() {
		ctx, cancel := context.WithCancel(t.Context())
		leader := getLater(ctx, s.one, "ann")
		<-loaded
		others := later(func() error {
			together(20, func(i int) { expect(t, s.either(i), "ann", "hello") })
			return nil
		})
		cancel()
		if err := <-leader; !errors.Is(err, context.Canceled) {
			t.Errorf("the cancelled caller got %v", err)
		}
		fill()
		<-others
	})
	if queries != 1 {
		t.Errorf("%d queries: the load did not outlive its caller", queries)
	}
}
