package profiles

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"roster/internal/testenv"
	"roster/models"
)

func TestLifeOfAProfile(t *testing.T) {
	onBothStacks(t, func(t *testing.T, s *site) {
		var statuses []string
		read := func(text string) { statuses = append(statuses, expect(t, s.two, "ann", text)) }
		read("")
		save(t, s.one, "ann", "first")
		read("first")
		read("first")
		save(t, s.one, "ann", "")
		read("")
		save(t, s.one, "ann", "second")
		save(t, s.one, "ann", "second")
		read("second")
		expect(t, s.two, "ANN", "")
		must(t, s.one.Delete(t.Context(), "ann"))
		read("")
		read("")

		const miss = "roster; fwd=miss"
		want := []string{"roster; hit; detail=filter", miss, "roster; hit", miss, miss, miss, "roster; hit; detail=absent"}
		if !slices.Equal(statuses, want) || s.rows(t) != 0 {
			t.Errorf("statuses = %q, with %d rows left", statuses, s.rows(t))
		}
	})
}

func TestTextStaysText(t *testing.T) {
	onBothStacks(t, func(t *testing.T, s *site) {
		for _, want := range []models.Profile{
			{DisplayName: "<script>", Bio: "'); DROP TABLE profiles; --\n? 张伟", Website: "https://example.com/?a=1&b=%20"},
			{DisplayName: "12 3", Bio: "absent"},
			{DisplayName: strings.Repeat("😀", 80), Bio: strings.Repeat("😀", 1000), Website: "https://example.com/" + strings.Repeat("a", 1980)},
		} {
			typed := want
			typed.Bio = " " + strings.ReplaceAll(want.Bio, "\n", "\r\n") + "\r\n"
			if saved, err := s.one.Save(t.Context(), "ann", typed); err != nil || saved != want {
				t.Fatalf("saved %+v, %v", saved, err)
			}
			for range 2 { // from MySQL, then from Redis
				if got, status, err := s.two.Get(t.Context(), "ann"); err != nil || got != want {
					t.Errorf("got %+v, %q, %v", got, status, err)
				}
			}
		}
	})
}

func TestInvalidProfileChangesNothing(t *testing.T) {
	s := embeddedSite(t)
	save(t, s.one, "ann", "kept")
	bad := models.Profile{Website: "javascript:alert(1)"}
	_, err := s.one.Save(t.Context(), "ann", bad)
	expectFailure(t, err, models.CodeInvalid, false)
	expectFailure(t, s.one.AddMissing(t.Context(), map[string]models.Profile{"bob": bio("good"), "cy": bad}), models.CodeInvalid, false)
	expect(t, s.two, "ann", "kept")
	expect(t, s.two, "bob", "")
}

func TestAddMissingAndLoad(t *testing.T) {
	onBothStacks(t, func(t *testing.T, s *site) {
		save(t, s.one, "id0", "edited")
		must(t, tombstone(s.db, "id1"))
		expect(t, s.two, "id2", "")
		imported := many(batchSize + 10)
		imported["empty"] = models.Profile{}
		must(t, s.one.AddMissing(t.Context(), imported))
		expect(t, s.two, "id0", "edited")
		expect(t, s.two, "id2", "id2")
		expect(t, s.two, "id99", "id99")

		got, err := s.two.Load(t.Context(), slices.Collect(maps.Keys(imported)))
		must(t, err)
		imported["id0"] = bio("edited")
		delete(imported, "id1")
		delete(imported, "empty")
		if !maps.Equal(got, imported) {
			t.Errorf("loaded %d profiles, which differ from the %d expected", len(got), len(imported))
		}
	})
}

func TestDecodeRefusesWhatEncodeCannotWrite(t *testing.T) {
	for _, text := range []string{"", "1", "0 0", "1 1 a", "-1 1 ab", "x 0 ", "4294967295 4294967295 a"} {
		if profile, ok := decode(text); ok {
			t.Errorf("decode(%q) = %+v", text, profile)
		}
	}
}

// BenchmarkHit compares a cached read with a bare GET of the same entry.
func BenchmarkHit(b *testing.B) {
	s := realSite(b)
	service := New(s.db, s.redis, discard)
	defer service.Close()
	text := strings.Repeat("x", 200)
	save(b, service, "ann", text)
	testenv.Eventually(b, "the profile is cached", func() bool { return expect(b, service, "ann", text) == "roster; hit" })
	for name, read := range map[string]func() error{
		"GET":     func() error { return s.redis.Get(b.Context(), "cache:{profile:ann}").Err() },
		"profile": func() error { _, _, err := service.Get(b.Context(), "ann"); return err },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := read(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
