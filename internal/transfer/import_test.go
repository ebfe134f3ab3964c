package transfer_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"
	"golang.org/x/crypto/bcrypt"

	"roster/internal/accounts"
	"roster/internal/app"
	"roster/internal/apptest"
	"roster/internal/stored"
	"roster/internal/testenv"
	. "roster/internal/transfer"
	"roster/models"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var local = accounts.Caller{Local: true}

func onBothStores(t *testing.T, test func(*testing.T, *apptest.Instance)) {
	for name, config := range map[string]func(testing.TB) app.Config{"embedded": apptest.Embedded, "real": apptest.Real} {
		t.Run(name, func(t *testing.T) { test(t, apptest.Start(t, config(t))) })
	}
}

type fataler interface {
	Context() context.Context
	Fatal(...any)
}

func importerFor(site *apptest.Instance, format Format) Importer {
	return Importer{Accounts: site.Accounts, Profiles: site.Profiles, Format: format, Note: func(string) {}}
}

// mustImport returns the refusals, and then the summary.
func mustImport(t fataler, importer Importer, file string) []string {
	var report []string
	importer.Refused = func(line int, cause error) { report = append(report, fmt.Sprintf("line %d: %v", line, cause)) }
	summary, err := importer.Run(t.Context(), strings.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	return append(report, fmt.Sprintf("%+v", summary))
}

func mustExport(t fataler, site *apptest.Instance, format Format) string {
	var file strings.Builder
	if err := (Exporter{Accounts: site.Accounts, Profiles: site.Profiles, Format: format}).Run(t.Context(), &file); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func TestConflictsAreTheSameInADryRunAndOverwriteNothing(t *testing.T) {
	const header = "username,email,password_hash,id,bio\n"
	conflicts := "ANN,Ann@Example.com,,,changed\n" +
		"ann,other@example.com,,,\n" +
		"ann,ann@example.com,,9,\n" +
		"cat,ann@example.com,,,\n" +
		"cat,cat@example.com,,1,\n" +
		"cat,cat@example.com,,gone,\n" +
		"admin,admin@example.com,,3,\n" +
		"Admin,admin@example.com,,3,\n" +
		"admin,other@example.com,,,\n" +
		"admin,admin@example.com,,4,\n" +
		"dan,admin@example.com,,1,\n" +
		"dan,dan@example.com,,3,\n" +
		"dan,dan@example.com,,,\n"
	// Bad rows push the last duplicate into another batch.
	file := header + conflicts + strings.Repeat("x\n", BatchRows) + "dan,ann@example.com,,,\n"

	onBothStores(t, func(t *testing.T, site *apptest.Instance) {
		importer := importerFor(site, CSV)
		mustImport(t, importer, header+"ann,ann@example.com,,1,first\nbob,bob@example.com,,gone,\n")
		if err := site.Operator().Remove(t.Context(), "bob"); err != nil {
			t.Fatal(err)
		}
		before := mustExport(t, site, JSONLines)

		rehearsal := importer
		rehearsal.DryRun = true
		rehearsed := mustImport(t, rehearsal, file)
		if mustExport(t, site, JSONLines) != before {
			t.Error("the dry run wrote something")
		}
		report := mustImport(t, importer, file)
		if !slices.Equal(rehearsed, report) {
			t.Errorf("dry run:\n%q\nreal run:\n%q", rehearsed, report)
		}
		WantRows(t, slices.DeleteFunc(report, func(line string) bool { return strings.Contains(line, "only 1 of") }),
			`line 3: username: "ann" is taken by an account with another email`,
			`line 4: username: "ann" is taken by an account with another id`,
			"line 5: email", "line 6: id", "line 7: id", "line 10: username", "line 11: username", "line 12: email", "line 13: id",
			"line 515: username", "{Created:2 Skipped:2 Refused:510}")
		if after := mustExport(t, site, JSONLines); !strings.Contains(after, before) || strings.Count(after, "\n") != 3 {
			t.Errorf("before:\n%safter:\n%s", before, after)
		}
	})
}

type deadProfiles struct{}

func (deadProfiles) AddMissing(context.Context, map[string]models.Profile) error {
	return errors.New("killed")
}

func TestASecondRunFinishesTheProfiles(t *testing.T) {
	const file = `{"username":"ann","email":"ann@example.com","bio":"has no id"}` + "\n" +
		`{"username":"bob","email":"bob@example.com","bio":"has an id","id":12345678901234567890}`
	onBothStores(t, func(t *testing.T, site *apptest.Instance) {
		interrupted := importerFor(site, JSONLines)
		interrupted.Profiles = deadProfiles{}
		if _, err := interrupted.Run(t.Context(), strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), "stopped at line 1") {
			t.Fatalf("got %v", err)
		}
		WantRows(t, mustImport(t, importerFor(site, JSONLines), file), "{Created:0 Skipped:2 Refused:0}")
		exported := mustExport(t, site, JSONLines)
		for _, want := range []string{"has no id", "has an id", `"id":"12345678901234567890"`} {
			if !strings.Contains(exported, want) {
				t.Errorf("no %s in %s", want, exported)
			}
		}
	})
}

type deadBackup struct{ *accounts.Service }

func (deadBackup) Settle(context.Context) error { return errors.New("no backup") }

func TestAnImportIsNotDoneUntilItIsBackedUp(t *testing.T) {
	site := apptest.Start(t, apptest.Embedded(t))
	importer := importerFor(site, JSONLines)
	importer.Accounts = deadBackup{site.Accounts}
	_, err := importer.Run(t.Context(), strings.NewReader(`{"username":"ann","email":"ann@example.com"}`))
	if err == nil || !strings.Contains(err.Error(), "no backup") {
		t.Errorf("got %v", err)
	}
}

// watchedBacklog notes the largest backlog that any batch leaves.
type watchedBacklog struct {
	*accounts.Service
	site    *app.App
	largest int64
}

func (w *watchedBacklog) Import(ctx context.Context, batch []stored.Account, mode stored.ImportMode) ([]accounts.ImportResult, error) {
	results, err := w.Service.Import(ctx, batch, mode)
	marks, marksErr := w.site.Store.Marks(ctx)
	w.largest = max(w.largest, marks.Backlog)
	return results, errors.Join(err, marksErr)
}

// withoutWorker returns an installation whose backup only an import's own waits move.
func withoutWorker(t *testing.T) *app.App {
	site, err := app.Connect(t.Context(), apptest.Real(t), slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(site.Close)
	if err := site.Restore(t.Context()); err != nil {
		t.Fatal(err)
	}
	return site
}

func TestAnImportKeepsTheBacklogBounded(t *testing.T) {
	site := withoutWorker(t)
	var file strings.Builder
	for i := range 8000 {
		fmt.Fprintf(&file, `{"username":"user%d","email":"user%[1]d@example.com"}`+"\n", i)
	}
	watched := &watchedBacklog{Service: site.Accounts, site: site}
	WantRows(t, mustImport(t, Importer{Accounts: watched, Format: JSONLines}, file.String()), "{Created:8000 ")
	if watched.largest == 0 || watched.largest > 5000 {
		t.Errorf("the backlog reached %d", watched.largest)
	}
}

// resender sends a command that holds text twice, as go-redis does when a reply is lost.
type resender struct{ text string }

func (resender) DialHook(next redis.DialHook) redis.DialHook { return next }

func (resender) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (r resender) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, command redis.Cmder) error {
		if strings.Contains(command.String(), r.text) {
			_ = next(ctx, command)
		}
		return next(ctx, command)
	}
}

func TestAResentBatchIsCountedAndBackedUp(t *testing.T) {
	site := withoutWorker(t)
	site.Redis.AddHook(resender{"last@example.com"})
	var file strings.Builder
	for i := range BatchRows {
		fmt.Fprintf(&file, `{"username":"user%d","email":"user%[1]d@example.com"}`+"\n", i)
	}
	file.WriteString(strings.Repeat(`{"username":"last","email":"last@example.com"}`+"\n", 2))

	report := mustImport(t, Importer{Accounts: site.Accounts, Format: JSONLines}, file.String())
	if marks, err := site.Store.Marks(t.Context()); err != nil || marks.Backlog != 0 || marks.Accounts != BatchRows+1 {
		t.Errorf("the import ended with %+v, %v", marks, err)
	}
	WantRows(t, report, fmt.Sprintf("{Created:%d Skipped:1 Refused:0}", BatchRows+1))
}

func TestAForeignHashSignsInAndIsUpgraded(t *testing.T) {
	const typed = "cafe\u0301"
	hash, err := bcrypt.GenerateFromPassword([]byte(typed), bcrypt.MinCost)
	if err != nil {
		t.Fatal(err)
	}
	file := fmt.Sprintf("username,email,password_hash\nann,ann@example.com,%s\nbob,bob@example.com,\n", hash)
	onBothStores(t, func(t *testing.T, site *apptest.Instance) {
		mustImport(t, importerFor(site, CSV), file)
		for _, login := range []string{"ann", "bob"} {
			if _, err := site.Accounts.SignIn(t.Context(), local, login, "wrong", ""); models.CodeOf(err) != models.CodeInvalidCredentials {
				t.Errorf("%s, wrong password: %v", login, err)
			}
		}
		for range 2 {
			if _, err := site.Accounts.SignIn(t.Context(), local, "ann", typed, ""); err != nil {
				t.Fatal(err)
			}
		}
		WantRows(t, mustImport(t, importerFor(site, CSV), file), "{Created:0 Skipped:2 Refused:0}")
		if exported := mustExport(t, site, CSV); !strings.Contains(exported, "$argon2id$") || strings.Contains(exported, string(hash)) {
			t.Errorf("not upgraded: %s", exported)
		}
	})
}

// signUpPatiently tries again as a client would, since on a busy machine a batch
// can outlast a sign-up's wait for the backup.
func signUpPatiently(ctx context.Context, site *apptest.Instance, name string) (_ models.Account, err error) {
	var proof accounts.Proof
	request := accounts.Registration{Username: name, Email: name + "@live.example", Password: "correct horse battery staple", IdempotencyKey: name}
	for range 10 {
		proof, err = site.Accounts.Register(ctx, local, request)
		if code := models.CodeOf(err); code != models.CodeUnavailable && code != models.CodeBusy {
			break
		}
	}
	return proof.Account(), err
}

func TestImportBesideLiveSignUps(t *testing.T) {
	const rows, racers, stride = 2 * BatchRows, 4, 25
	var file strings.Builder
	file.WriteString("username,email,password_hash\n")
	for i := range rows {
		fmt.Fprintf(&file, "user%d,user%d@imported.example,\n", i, i)
	}
	onBothStores(t, func(t *testing.T, site *apptest.Instance) {
		winners := make(chan models.Account, rows)
		var signUps sync.WaitGroup
		for racer := range racers {
			signUps.Go(func() {
				for i := rows - 1 - racer; i >= 0; i -= racers * stride {
					name := fmt.Sprint("user", i)
					account, err := signUpPatiently(t.Context(), site, name)
					if err == nil {
						winners <- account
					} else if models.CodeOf(err) != models.CodeUsernameTaken {
						t.Errorf("%s: %v", name, err)
					}
				}
			})
		}
		testenv.Eventually(t, "the first sign-up", func() bool { return len(winners) > 0 })
		report := mustImport(t, importerFor(site, CSV), file.String())
		signUps.Wait()
		close(winners)

		WantRows(t, report[len(report)-1:], fmt.Sprintf("{Created:%d Skipped:0 Refused:%d}", rows-len(winners), len(winners)))
		exported := mustExport(t, site, JSONLines)
		if got := strings.Count(exported, "\n"); got != rows {
			t.Errorf("%d accounts, want %d", got, rows)
		}
		for winner := range winners {
			if held, err := site.Accounts.Find(t.Context(), winner.Username); err != nil || held.ID != winner.ID {
				t.Errorf("%s lost the name: %v", winner.Username, err)
			}
		}
	})
}
