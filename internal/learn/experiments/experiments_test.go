package experiments

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"roster/internal/servers"
	"roster/internal/testenv"
)

// want is a variant's verdict, and those of its figures that no timing can change.
type want struct {
	holds   bool
	figures map[string]float64
}

type figures = map[string]float64

func run(t *testing.T, experiment Experiment, settings Settings) map[string]Variant {
	t.Helper()
	result, err := experiment.Run(t.Context(), settings)
	if err != nil {
		t.Fatal(err)
	}
	variants := map[string]Variant{}
	for _, variant := range result.Variants {
		variants[variant.fullName()] = variant
		if drawn := variant.Timeline != nil || variant.Chart != nil || variant.Story != nil || variant.Grid != nil; drawn == variant.Skipped {
			t.Errorf("%s: has a picture: %t, was skipped: %t", variant.fullName(), drawn, variant.Skipped)
		}
	}
	return variants
}

func (v Variant) figure(t *testing.T, name string) float64 {
	t.Helper()
	at := slices.IndexFunc(v.Figures, func(figure Figure) bool { return figure.Name == name })
	if at < 0 {
		t.Fatalf("%s has no figure %s: %s", v.fullName(), name, v.Summary)
	}
	return v.Figures[at].Value
}

func expect(t *testing.T, variants map[string]Variant, wanted map[string]want) {
	t.Helper()
	for name, want := range wanted {
		variant, ran := variants[name]
		if !ran {
			t.Fatalf("no variant %s among %v", name, slices.Sorted(maps.Keys(variants)))
		}
		if variant.Holds != want.holds {
			t.Errorf("%s holds: %t, want %t: %s", name, variant.Holds, want.holds, variant.Summary)
		}
		for figure, value := range want.figures {
			if got := variant.figure(t, figure); got != value {
				t.Errorf("%s: %s = %v, want %v", name, figure, got, value)
			}
		}
	}
}

func TestRace(t *testing.T) {
	expect(t, run(t, race, nil), map[string]want{
		"no-lock":          {false, figures{"winners": 6, "hashes": 6}},
		"local-lock":       {false, figures{"winners": 2}},
		"distributed-lock": {true, figures{"winners": 1, "refused": 5, "hashes": 1}},
	})
	expect(t, run(t, race, Settings{"people": 2, "instances": 1}), map[string]want{"local-lock": {true, figures{"winners": 1}}})
	expect(t, run(t, race, Settings{"people": 2, "instances": 4}), map[string]want{"local-lock": {false, figures{"winners": 2}}})
}

func TestLockFlaws(t *testing.T) {
	expect(t, run(t, lockFlaws, nil), map[string]want{
		"slow-release/classic":      {false, figures{"holders": 2}},
		"slow-release/roster":       {true, figures{"holders": 1}},
		"orphaned-lock/classic":     {false, figures{"holders": 0, "stray_values": 1}},
		"orphaned-lock/roster":      {true, figures{"holders": 1}},
		"overwritten-value/classic": {false, figures{"holders": 1, "stray_values": 1}},
		"overwritten-value/roster":  {true, figures{"holders": 1}},
		"fast-clock/classic":        {false, figures{"holders": 2}},
		"fast-clock/roster":         {true, figures{"holders": 1}},
		"paused-writer/classic":     {false, figures{"sign_ups": 2}},
		"paused-writer/roster":      {true, figures{"sign_ups": 1}},
	})
}

func TestRostersLockHoldsOnBothSidesOfTheTimeout(t *testing.T) {
	for _, seconds := range []int{4, 5} {
		for name, variant := range run(t, lockFlaws, Settings{"pause": seconds, "skew": seconds}) {
			if want := seconds == 4 || variant.Name == "roster"; variant.Holds != want {
				t.Errorf("at %d s, %s holds: %t: %s", seconds, name, variant.Holds, variant.Summary)
			}
		}
	}
}

func TestGranularity(t *testing.T) {
	variants := run(t, granularity, nil)
	expect(t, variants, map[string]want{
		"global-lock":  {false, figures{"waited": 23}},
		"per-username": {true, figures{"waited": 0, "timeouts": 0}},
	})
	if variants["global-lock"].figure(t, "timeouts") == 0 {
		t.Error("960 ms of work fitted into a wait of 750 ms")
	}
}

func TestWriteBehind(t *testing.T) {
	variants := run(t, writeBehind, Settings{"outage": 5})
	expect(t, variants, map[string]want{
		"redis":  {false, figures{"lost": 5, "refused": 0}},
		"backup": {true, figures{"lost": 0}},
	})
	if refused := variants["backup"].figure(t, "refused"); refused < 10 {
		t.Errorf("the backup level refused %v of the 10 sign-ups in its outages", refused)
	}
	t.Run("replica", func(t *testing.T) {
		testenv.Program(t, "redis-server")
		expect(t, variants, map[string]want{"replica": {true, figures{"lost": 0}}})
		if acknowledged := variants["replica"].figure(t, "acknowledged"); acknowledged <= 2*calmSignUps {
			t.Errorf("only %v sign-ups were acknowledged, so perhaps none in an outage", acknowledged)
		}
	})
}

func TestRestore(t *testing.T) {
	expect(t, run(t, restore, Settings{"accounts": 20}), map[string]want{
		"no-ready-mark": {false, figures{"owners_of_name": 2, "wrong_answers": 3, "accounts_in_redis": 1}},
		"ready-mark":    {true, figures{"owners_of_name": 1, "wrong_answers": 0, "accounts_in_redis": 20}},
	})
}

func TestEviction(t *testing.T) {
	testenv.Program(t, "redis-server")
	variants, all := run(t, eviction, nil), figures{"accounts_left": evictionAccounts}
	expect(t, variants, map[string]want{
		"noeviction":      {true, figures{"accounts_left": evictionAccounts, "locks_left": evictionLocks}},
		"allkeys-lru":     {false, nil},
		"allkeys-random":  {false, nil},
		"volatile-lru":    {true, all},
		"volatile-random": {true, all},
		"volatile-ttl":    {true, all},
	})
	if variants["noeviction"].figure(t, "writes_refused") == 0 || variants["volatile-ttl"].figure(t, "locks_left") == evictionLocks {
		t.Error("the flood did not fill Redis")
	}
}

func TestWithoutRedisServer(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := eviction.Run(t.Context(), nil); !errors.Is(err, servers.ErrNotInstalled) || !strings.Contains(err.Error(), "install Redis") {
		t.Errorf("eviction: %v", err)
	}
	if replica := run(t, writeBehind, Settings{"outage": 1})["replica"]; !replica.Skipped || replica.Figures != nil {
		t.Errorf("with no replica to run: %+v", replica)
	}
}

func TestPenetration(t *testing.T) {
	variants := run(t, penetration, nil)
	expect(t, variants, map[string]want{
		"no-defence":   {false, figures{"queries": 200}},
		"cache-absent": {true, figures{"queries": variants["cache-absent"].figure(t, "names")}},
		"bloom-filter": {true, figures{"queries": 0}},
	})
	expect(t, run(t, penetration, Settings{"names": 1000}), map[string]want{"cache-absent": {false, nil}, "bloom-filter": {true, nil}})
}

// By chance, jitter puts more than 16 of 40 profiles in one wave once in 10^8 runs.
func TestAvalanche(t *testing.T) {
	expect(t, run(t, avalanche, Settings{"profiles": 40}), map[string]want{
		"one-ttl":       {false, figures{"peak_queries": 40}},
		"jitter":        {true, figures{"queries": 40}},
		"bounded-queue": {true, figures{"peak_queries": 8, "peak_queued": 32}},
	})
}

func TestBreakdown(t *testing.T) {
	expect(t, run(t, breakdown, nil), map[string]want{
		"no-defence":       {false, figures{"queries": 18}},
		"local-lock":       {true, figures{"queries": 3, "waited": 18}},
		"distributed-lock": {true, figures{"queries": 1, "waited": 18}},
		"soft-expiry":      {true, figures{"queries": 1, "waited": 0}},
	})
}

func TestStaleFill(t *testing.T) {
	expect(t, run(t, staleFill, nil), map[string]want{
		"update-cache":      {false, figures{"stale_reads": 2}},
		"delete":            {false, figures{"stale_reads": 1}},
		"delete-with-lease": {true, figures{"stale_reads": 0, "dropped_fills": 1}},
	})
	expect(t, run(t, staleFill, Settings{"later": 11}), map[string]want{"update-cache": {true, nil}, "delete": {true, nil}})
}

func TestSettingsAreBounded(t *testing.T) {
	for want, settings := range map[string]Settings{
		"people must be from 2 to 12, and is 13":         {"people": 13},
		"instances must be from 1 to 4, and is 0":        {"instances": 0},
		`no control "racers"; it has: people, instances`: {"racers": 3},
	} {
		_, err := race.Run(t.Context(), settings)
		if _, refused := errors.AsType[SettingError](err); !refused || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", settings, err, want)
		}
	}
}

func TestARunThatIsCutShortLeavesNothing(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	for _, experiment := range All() {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if result, err := experiment.Run(ctx, nil); err == nil {
			t.Errorf("%s reported %d variants", experiment.Name, len(result.Variants))
		}
		// Wherever this one is interrupted, it must not hang or panic.
		ctx, cancel = context.WithTimeout(t.Context(), 200*time.Millisecond)
		_, _ = experiment.Run(ctx, nil)
		cancel()
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestReports(t *testing.T) {
	result := Result{Experiment: "demo", Question: "Who wins?", Settings: Settings{"people": 2}, Variants: []Variant{
		{Name: "naive", Group: "tie", Summary: `Both "won".`, Figures: []Figure{count("longest_wait", 2)}, Grid: []bool{true}},
		{Name: "absent", Skipped: true, Summary: "Not installed."},
	}}
	var out bytes.Buffer
	if err := result.WriteJSON(&out); err != nil || !json.Valid(out.Bytes()) {
		t.Fatalf("%v: %s", err, &out)
	}
	if want := `{"experiment":"demo","settings":{"people":2},"variants":[` +
		`{"name":"tie/naive","holds":false,"summary":"Both \"won\".","longest_wait":2},` +
		`{"name":"absent","skipped":true,"summary":"Not installed."}]}` + "\n"; out.String() != want {
		t.Errorf("got  %swant %s", &out, want)
	}

	out.Reset()
	if err := result.WriteTable(&out); err != nil {
		t.Fatal(err)
	}
	if want := "VARIANT    RESULT   LONGEST WAIT\ntie/naive  FAILS    2\nabsent     not run  -\n"; !strings.Contains(out.String(), want) {
		t.Errorf("got:\n%swant:\n%s", &out, want)
	}
}
