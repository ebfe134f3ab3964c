package transfer_test

import (
	"encoding/csv"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"roster/internal/apptest"
	"roster/internal/stored"
	. "roster/internal/transfer"
	"roster/models"
)

// The property tests are seeded. Pass -rapid.seed and -rapid.checks to explore.
func init() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "25", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}

// drawAccount makes its names unique with serial.
func drawAccount(t *rapid.T, serial int) Exported {
	matching := func(pattern string) string {
		return fmt.Sprintf(rapid.StringMatching(pattern).Draw(t, "text"), serial)
	}
	millis := rapid.Int64Range(time.Date(1900, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli(), time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC).UnixMilli())
	return NewExported(stored.Account{Account: models.Account{
		ID:            matching(`[A-Za-z0-9_-]{0,50}-%d`),
		Username:      matching(`([A-Za-zÉéＡ]{1,8}|[张伟]{1,3}|[Яя]{1,3}|007)[_.-]%d`),
		Email:         matching(`[=+'A-Za-z-]{1,4}%d@(Example\.com|bücher\.example)`),
		PasswordHash:  rapid.SampledFrom([]string{"", Argon2Hash, "{bcrypt}$2a$10$" + strings.Repeat("./a", 18)[:53]}).Draw(t, "hash"),
		EmailVerified: rapid.Bool().Draw(t, "verified"),
		Disabled:      rapid.Bool().Draw(t, "disabled"),
		CreatedAt:     time.UnixMilli(millis.Draw(t, "created")),
	}}, models.Profile{
		DisplayName: AwkwardText().Draw(t, "display name"),
		Bio:         AwkwardText("\n", "\t", "\u2028").Draw(t, "bio"),
		Website:     rapid.SampledFrom([]string{"", "https://example.com/?a=1&b=;=2"}).Draw(t, "website"),
	})
}

// Each check adds accounts to one installation, and moves them on to two that have none of them.
func TestExportThenImportGivesTheSameAccounts(t *testing.T) {
	onBothStores(t, func(t *testing.T, source *apptest.Instance) {
		copies := map[Format]*apptest.Instance{CSV: apptest.Start(t, apptest.Embedded(t)), JSONLines: apptest.Start(t, apptest.Embedded(t))}
		want := map[string]Exported{}
		rapid.Check(t, func(t *rapid.T) {
			added := map[string]Exported{}
			var file strings.Builder
			for i := range rapid.IntRange(0, 4).Draw(t, "accounts") {
				account := drawAccount(t, len(want)+i)
				added[account.ID] = account
				if err := json.NewEncoder(&file).Encode(account); err != nil {
					t.Fatal(err)
				}
			}
			maps.Copy(want, added)
			if report := mustImport(t, importerFor(source, JSONLines), file.String()); len(report) > 1 {
				t.Fatal(report)
			}

			original := mustExport(t, source, JSONLines)
			ids := slices.Sorted(maps.Keys(want))
			lines := slices.Collect(strings.Lines(original))
			if len(lines) != len(ids) {
				t.Fatalf("%d lines for %d accounts", len(lines), len(ids))
			}
			for i, line := range lines {
				var got Exported
				if err := json.Unmarshal([]byte(line), &got); err != nil || fmt.Sprint(got) != fmt.Sprint(want[ids[i]]) {
					t.Fatalf("exported %s, want %+v (%v)", line, want[ids[i]], err)
				}
			}
			for format, target := range copies {
				report := mustImport(t, importerFor(target, format), mustExport(t, source, format))
				if again := mustExport(t, target, JSONLines); len(report) > 1 || again != original {
					t.Fatalf("through %s: %q\n%s\nwant\n%s", format, report, again, original)
				}
			}
		})
	})
}

func TestNoCellOfACSVExportIsAFormula(t *testing.T) {
	site := apptest.Start(t, apptest.Embedded(t))
	mustImport(t, importerFor(site, JSONLines),
		`{"id":"-1","username":"ann","email":"+ann@example.com","display_name":"=1+1","bio":"@x;=2\t-3\n+4"}`)
	file := mustExport(t, site, CSV)
	for _, separator := range ",;\t" {
		table := csv.NewReader(strings.NewReader(file))
		table.Comma, table.LazyQuotes, table.FieldsPerRecord = separator, true, -1
		rows, err := table.ReadAll()
		if err != nil || len(rows) < 2 {
			t.Fatalf("%q: %v", rows, err)
		}
		for _, cell := range slices.Concat(rows...) {
			if strings.IndexAny(cell, "=+-@") == 0 {
				t.Errorf("split at %q, the cell %q is a formula", separator, cell)
			}
		}
	}
}

func TestJSONLinesCarryAnAccountsDetails(t *testing.T) {
	const details = `"details":{"later":{"big":12345678901234567890,"text":"<é>"}}`
	line := func(name, rest string) string {
		return `{"username":"` + name + `","email":"` + name + `@example.com",` + rest + "}\n"
	}
	onBothStores(t, func(t *testing.T, site *apptest.Instance) {
		WantRows(t, mustImport(t, importerFor(site, JSONLines), line("ann", `"format":2,`+details)+
			line("foreign", `"details":{"private":1}`)+
			line("forged", `"format":2,"details":{"x":true,"h":"private"}`)+
			line("list", `"format":2,"details":[]`)+
			line("deep", `"format":2,"details":{"a":`+strings.Repeat("[", 2000)+strings.Repeat("]", 2000)+"}")+
			line("long", `"format":2,"details":{"a":"`+strings.Repeat("a", MaxDetailsBytes)+`"}`)),
			"4: details: not a JSON object", "5: details: nested deeper", "6: details: longer than", "{Created:3 ")
		if exported := mustExport(t, site, JSONLines); !strings.Contains(exported, details) || strings.Contains(exported, "private") || strings.Count(exported, "\n") != 3 {
			t.Errorf("got %s", exported)
		}
	})
}
