package backup

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"gorm.io/driver/mysql"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"roster/internal/embedded"
	"roster/internal/servers"
	"roster/internal/stored"
	"roster/internal/testenv"
	"roster/locks"
	"roster/models"
	"roster/store"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// rig is one instance with no worker running, so that a test orders every step.
type rig struct {
	*testing.T
	*Backup
	server *servers.Redis // nil when embedded
	redis  *redis.Client
	locker *locks.Locker
}

func newRig(t *testing.T, client *redis.Client, dialector gorm.Dialector) rig {
	db := must(gorm.Open(dialector, &gorm.Config{Logger: logger.Discard, SkipDefaultTransaction: true}))
	t.Cleanup(func() { _ = must(db.DB()).Close() })
	r := rig{T: t, Backup: New(db, store.New(client, false), slog.New(slog.DiscardHandler)), redis: client}
	r.lapse = 0
	r.locker = locks.New(client, store.LockPrefix, time.Minute)
	r.restore()
	return r
}

func realRig(t *testing.T) rig {
	server := testenv.Redis(t, "--appendonly", "no", "--enable-debug-command", "local")
	r := newRig(t, testenv.RedisClient(t, server), mysql.Open(testenv.Database(t)+"?parseTime=true&interpolateParams=true"))
	r.server = server
	return r
}

// instanceOn returns one more instance, which shares only the database with r.
func (r rig) instanceOn(server *servers.Redis) rig {
	client := testenv.RedisClient(r.T, server)
	other := rig{r.T, New(r.db, store.New(client, false), r.log), server, client, locks.New(client, store.LockPrefix, time.Minute)}
	other.lapse = 0
	return other
}

// copyOfRedis returns an instance on a second server that has what r's has now,
// as a promoted replica would.
func (r rig) copyOfRedis() rig {
	other := r.instanceOn(testenv.Redis(r.T, "--appendonly", "no"))
	other.load(r.snapshot())
	return other
}

func onEachStack(t *testing.T, test func(r rig)) {
	t.Run("embedded", func(t *testing.T) {
		server := must(embedded.StartRedis())
		t.Cleanup(server.Close)
		test(newRig(t, server.Client(), must(embedded.SQLite(t.TempDir()))))
	})
	t.Run("real", func(t *testing.T) { test(realRig(t)) })
}

func (r rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r rig) restore() {
	r.Helper()
	r.check(r.Prepare(r.Context()))
	r.check(r.Restore(r.Context()))
}

func (r rig) settle() {
	r.Helper()
	r.check(r.Settle(r.Context()))
}

func newAccount(name, email string) models.Account {
	account := models.NewAccount(models.Name{Typed: strings.ToUpper(name), Key: name}, models.Name{Typed: email, Key: email})
	account.PasswordHash = "hash of " + name
	return account
}

func (r rig) write(name string, change func(*locks.Lock) (models.Version, error)) models.Version {
	lock := must(r.locker.TryLock4Reg(r.Context(), name))
	defer func() { _ = r.locker.Unlock4Reg(r.Context(), lock) }()
	return must(change(lock))
}

func (r rig) register(name string) models.Account { return r.registerWith(name, name+"@example.com") }

func (r rig) registerWith(name, email string) models.Account {
	account := newAccount(name, email)
	account.Version = r.write(name, func(lock *locks.Lock) (models.Version, error) { return r.record.Create(r.Context(), lock, account, "") })
	return account
}

// registerMany makes enough accounts to fill more than one page.
func (r rig) registerMany() []models.Account {
	accounts := make([]models.Account, pageSize+50)
	for i := range accounts {
		accounts[i] = newAccount(fmt.Sprint("user", i), fmt.Sprint("user", i, "@example.com"))
	}
	_, last, err := r.record.Import(r.Context(), accounts, false)
	r.check(err)
	for i := range accounts {
		accounts[i].Version = models.Version{Epoch: last.Epoch, Counter: last.Counter - int64(len(accounts)-1-i)}
	}
	return accounts
}

func (r rig) changeEmail(account models.Account, email string) models.Account {
	after := account
	after.Email, after.EmailKey = email, email
	after.Version = r.write(account.UsernameKey, func(lock *locks.Lock) (models.Version, error) {
		return r.record.Update(r.Context(), lock, store.Edit{Before: account, After: after})
	})
	return after
}

func (r rig) remove(account models.Account) {
	r.write(account.UsernameKey, func(lock *locks.Lock) (models.Version, error) { return r.record.Delete(r.Context(), lock, account) })
}

func (r rig) flush() { r.check(r.redis.FlushAll(context.Background()).Err()) }

type snapshot []byte

func (r rig) snapshot() snapshot {
	r.check(r.redis.Save(context.Background()).Err())
	return must(os.ReadFile(filepath.Join(r.server.Dir(), "dump.rdb")))
}

// load restarts Redis from a snapshot. A failover to a lagging replica looks the same.
func (r rig) load(from snapshot) {
	r.server.Kill()
	r.check(os.WriteFile(filepath.Join(r.server.Dir(), "dump.rdb"), from, 0o600))
	r.check(r.server.Start(r.Context()))
}

// rollBack returns Redis to a snapshot with no restart, so it still thinks itself ready.
func (r rig) rollBack(to snapshot) {
	r.check(os.WriteFile(filepath.Join(r.server.Dir(), "dump.rdb"), to, 0o600))
	r.check(r.redis.Do(r.Context(), "DEBUG", "RELOAD", "NOSAVE").Err())
}

// pass makes one pass of the worker, with no recovery.
func (r rig) pass() error {
	_, err := r.passInTurn(r.Context(), duties{rejoin: true, pages: true, heartbeat: true}, func(sighting) bool { return false })
	return err
}

func (r rig) marks() control { return must(r.readControl(r.Context())) }

func (r rig) last() stored.Position { return must(r.record.State(r.Context(), stored.Progress{})).Last }

// emptyDump is a database that has only been migrated.
var emptyDump = dump{control: control{ID: 1, Format: models.Format, RefillCursor: firstCursor}}

type dump struct {
	control control
	rows    []row
	events  []eventRow
}

func (r rig) dump() dump {
	var d dump
	r.check(errors.Join(r.db.Take(&d.control).Error, r.db.Find(&d.rows).Error, r.db.Find(&d.events).Error))
	return d
}

func (r rig) loadDump(d dump) {
	r.check(errors.Join(r.db.Exec("DELETE FROM accounts").Error, r.db.Exec("DELETE FROM events").Error, r.db.Save(&d.control).Error))
	if len(d.rows) > 0 {
		r.check(r.db.CreateInBatches(d.rows, pageSize).Error)
	}
	if len(d.events) > 0 {
		r.check(r.db.CreateInBatches(d.events, pageSize).Error)
	}
}

func (r rig) dropDatabase() {
	for _, table := range []string{"accounts", "events", "profiles", "control", "webhook", "schema_migrations"} {
		r.check(r.db.Exec("DROP TABLE " + table).Error)
	}
}

func (r rig) wantUnready() {
	r.Helper()
	if _, err := r.record.Taken(r.Context(), "anyone"); !errors.Is(err, store.ErrNotReady) {
		r.Fatalf("the record answers, or fails for another reason: %v", err)
	}
}

// wantExactly checks that both stores hold these accounts, and nothing else.
func (r rig) wantExactly(accounts ...models.Account) {
	r.Helper()
	r.settle()
	want, inRedis, inBackup := map[string]models.Account{}, map[string]models.Account{}, map[string]models.Account{}
	for _, account := range accounts {
		want[account.ID] = account
	}
	r.check(r.record.ScanNames(r.Context(), func(names []string) error {
		for _, account := range must(r.record.Accounts(r.Context(), names...)) {
			inRedis[account.ID] = *account
		}
		return nil
	}))
	r.check(r.Each(r.Context(), func(page []models.Account) error {
		for _, account := range page {
			inBackup[account.ID] = account
		}
		return nil
	}))
	for where, got := range map[string]map[string]models.Account{"Redis": inRedis, "the backup": inBackup} {
		if !maps.Equal(got, want) {
			r.Fatalf("%s holds %d accounts, such as %+v; want %d, such as %+v",
				where, len(got), slices.Collect(maps.Values(got))[:min(3, len(got))], len(want), accounts[:min(3, len(accounts))])
		}
	}
	if found := r.verify(nil); len(found) > 0 {
		r.Fatalf("verify found %+v", found)
	}
}

func (r rig) verify(repairUnder *locks.Locker) []Difference {
	r.Helper()
	var found []Difference
	r.check(r.Verify(r.Context(), Verification{
		RepairUnder: repairUnder, Progress: func(int) {},
		Report: func(difference Difference) { found = append(found, difference) },
	}))
	return found
}
