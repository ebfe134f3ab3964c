package experiments

import (
	"context"
	"strings"
	"time"

	"roster/internal/cache"
)

var staleFill = Experiment{
	Name:     "stale-fill",
	Question: "First a writer is slow, and then a reader. Does the cache end up with an old profile?",
	Controls: []Control{{Name: "later", Label: "The next read comes after", Unit: "min", Min: 0, Max: 15, Default: 1}},
	run: func(ctx context.Context, _ string, settings Settings) ([]Variant, error) {
		designs := []cacheDesign{{updateCache, undefended}, {"delete", undefended}, {"delete-with-lease", func(c *cache.Config) { c.Lease = true }}}
		return inTurn(designs, func(design cacheDesign) (Variant, error) {
			bench, err := newCacheBench(1)
			if err != nil {
				return Variant{}, err
			}
			defer bench.close()
			s := &fillStory{
				ctx: ctx, bench: bench, cache: bench.newCache(design.config()),
				updates: design.name == updateCache, later: time.Duration(settings["later"]) * time.Minute,
			}
			variant := s.play()
			variant.Name = design.name
			return variant, s.err
		})
	},
}

const updateCache = "update-cache"

var (
	fillKey   = profileKey(0)
	fillEntry = entryKey(fillKey)
)

// fillStory follows one profile through two races, in one goroutine.
type fillStory struct {
	narrator
	ctx   context.Context
	bench *cacheBench
	cache *cache.Cache[string]
	// updates picks the naive cache, whose writers store the new value.
	updates bool
	later   time.Duration
}

func (s *fillStory) play() Variant {
	s.Columns = []string{"SQL", "cache"}
	s.look = func() []string { return []string{s.bench.rows[fillKey], s.cached()} }

	s.save("v2")
	s.say(Warn, "A saves v2, and stalls")
	s.save("v3")
	s.say("", "B saves v3, and %s", s.tellCache("v3"))
	s.say("", "A wakes, and %s", s.tellCache("v2"))
	afterWriter := s.readLater()

	s.bench.server.FastForward(time.Hour)
	s.say("", "An hour passes")
	s.bench.slow = func(context.Context) {
		s.bench.slow = func(context.Context) {}
		s.say(Warn, "R misses, loads v3, and stalls")
		s.save("v4")
		s.say("", "B saves v4, and %s", s.tellCache("v4"))
	}
	loaded := s.read()
	if s.cache.Stats().DroppedFills > 0 {
		s.say("", "R wakes without its lease, and caches nothing")
	} else {
		s.say("", "R wakes, and caches %s", loaded)
	}
	afterReader := s.readLater()

	summaries := [2][2]string{
		{"Both reads gave the newest profile.", "The slow reader left an old profile in the cache."},
		{"The slow writer left an old profile in the cache.", "The slow writer and the slow reader each left an old profile in the cache."},
	}
	return Variant{
		Holds: afterWriter+afterReader == 0, Summary: summaries[afterWriter][afterReader], Story: &s.Story,
		Figures: []Figure{count("stale_reads", afterWriter+afterReader), count("dropped_fills", int(s.cache.Stats().DroppedFills))},
	}
}

func (s *fillStory) save(version string) { s.bench.rows[fillKey] = version }

// tellCache is the second half of a write. It returns what it did.
func (s *fillStory) tellCache(version string) string {
	if s.updates {
		s.store(version)
		return "caches " + version
	}
	s.check(s.cache.Invalidate(s.ctx, fillKey))
	return "deletes the entry"
}

func (s *fillStory) store(version string) {
	s.check(s.bench.redis.Set(s.ctx, fillEntry, version, cache.Undefended().TTL).Err())
}

// cached returns the version in Redis, which ends either cache's entry.
func (s *fillStory) cached() string {
	entry, err := orEmpty(s.bench.redis.Get(s.ctx, fillEntry).Result())
	s.check(err)
	return entry[strings.LastIndex(entry, " ")+1:]
}

func (s *fillStory) read() string {
	if !s.updates {
		result, err := s.cache.Get(s.ctx, fillKey)
		s.check(err)
		return result.Value
	}
	if version := s.cached(); version != "" {
		return version
	}
	version, _, err := s.bench.query(s.ctx, fillKey)
	s.check(err)
	s.store(version)
	return version
}

// readLater returns the number of stale reads that it made: 0 or 1.
func (s *fillStory) readLater() int {
	s.bench.server.FastForward(s.later)
	version, tone, stale := s.read(), Good, 0
	if version != s.bench.rows[fillKey] {
		tone, stale = Bad, 1
	}
	s.say(tone, "%.0f min later, a read gets %s", s.later.Minutes(), version)
	return stale
}
