package profiles

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"gorm.io/driver/mysql"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"roster/internal/cache"
	"roster/internal/embedded"
	"roster/internal/servers"
	"roster/internal/testenv"
	"roster/migrations"
	"roster/models"
)

// No test here is parallel, since some count the queries of the shared server.
func TestMain(m *testing.M) { testenv.Main(m) }

var discard = slog.New(slog.DiscardHandler)

// site is two instances, each with its own connections, on one pair of stores.
type site struct {
	one, two *Service
	db       *gorm.DB // the test's own
	redis    *redis.Client
}

// patient is the product's cache, with timeouts that a busy machine does not reach.
func patient() cache.Config {
	config := cache.Defended()
	config.RedisTimeout, config.LoadTimeout = 30*time.Second, time.Minute
	return config
}

func newSite(t testing.TB, database func() gorm.Dialector, client func() *redis.Client, config cache.Config) *site {
	connect := func() *gorm.DB {
		db, err := gorm.Open(database(), &gorm.Config{Logger: logger.Discard})
		must(t, err)
		pool, err := db.DB()
		must(t, err)
		pool.SetMaxIdleConns(16)
		t.Cleanup(func() { _ = pool.Close() })
		return db
	}
	instance := func() *Service {
		service := newService(connect(), client(), config, discard)
		t.Cleanup(service.Close)
		return service
	}
	s := &site{db: connect(), redis: client()}
	must(t, migrations.Apply(t.Context(), s.db))
	s.one, s.two = instance(), instance()
	return s
}

func siteOn(t testing.TB, dsn string, server *servers.Redis, config cache.Config) *site {
	return newSite(t, func() gorm.Dialector { return mysql.Open(dsn) }, func() *redis.Client { return testenv.RedisClient(t, server) }, config)
}

func realSite(t testing.TB) *site {
	return siteOn(t, testenv.Database(t), testenv.Redis(t), patient())
}

func embeddedSite(t testing.TB) *site {
	server, err := embedded.StartRedis()
	must(t, err)
	t.Cleanup(server.Close)
	dir := t.TempDir()
	return newSite(t, func() gorm.Dialector {
		dialector, err := embedded.SQLite(dir)
		must(t, err)
		return dialector
	}, server.Client, patient())
}

func onBothStacks(t *testing.T, test func(*testing.T, *site)) {
	t.Run("real", func(t *testing.T) { test(t, realSite(t)) })
	t.Run("embedded", func(t *testing.T) { test(t, embeddedSite(t)) })
}

func (s *site) either(i int) *Service { return []*Service{s.one, s.two}[i%2] }

// selectsDuring counts the SELECTs that the MySQL server runs during work.
func (s *site) selectsDuring(t *testing.T, work func()) int {
	before := s.serverStatus(t, "Com_select")
	work()
	return s.serverStatus(t, "Com_select") - before
}

func (s *site) serverStatus(t *testing.T, name string) (value int) {
	must(t, s.db.Raw("SHOW GLOBAL STATUS LIKE '"+name+"'").Row().Scan(&name, &value))
	return value
}

func (s *site) rows(t *testing.T) (count int64) {
	must(t, s.db.Model(&row{}).Count(&count).Error)
	return count
}

func (s *site) awaitFilter(t *testing.T) {
	t.Helper()
	testenv.Eventually(t, "the filter is built", func() bool {
		_, status, _ := s.one.Get(t.Context(), "nobody-"+strconv.FormatInt(time.Now().UnixNano(), 10))
		return status == cacheStatuses[cache.Filtered]
	})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func bio(text string) models.Profile { return models.Profile{Bio: text} }

func save(t testing.TB, service *Service, id, text string) {
	t.Helper()
	_, err := service.Save(t.Context(), id, bio(text))
	must(t, err)
}

func expect(t testing.TB, service *Service, id, text string) (status string) {
	t.Helper()
	got, status, err := service.Get(t.Context(), id)
	if err != nil || got != bio(text) {
		t.Errorf("Get(%q) = %+v, %q, %v; want the bio %q", id, got, status, err, text)
	}
	return status
}

func expectFailure(t *testing.T, err error, code models.Code, mayHaveLanded bool) {
	t.Helper()
	if failure, ok := errors.AsType[*models.Error](err); !ok || failure.Code != code || failure.MayHaveLanded != mayHaveLanded {
		t.Errorf("got %v; want %s, with MayHaveLanded %v", err, code, mayHaveLanded)
	}
}

// many returns profiles whose bio is their id.
func many(count int) map[string]models.Profile {
	profiles := map[string]models.Profile{}
	for i := range count {
		id := "id" + strconv.Itoa(i)
		profiles[id] = bio(id)
	}
	return profiles
}

func together(count int, work func(i int)) {
	var all sync.WaitGroup
	start := make(chan struct{})
	for i := range count {
		all.Go(func() { <-start; work(i) })
	}
	close(start)
	all.Wait()
}

// The queries after which a test steps in.
const (
	profileLoad    = "account_id IN"
	tombstoneCheck = "AND deleted"
)

// afterQuery runs step after each of service's queries that holds fragment.
func afterQuery(t *testing.T, service *Service, fragment string, step func(context.Context)) {
	must(t, service.table.db.Callback().Query().After("gorm:query").Register("test:"+fragment, func(db *gorm.DB) {
		if strings.Contains(db.Statement.SQL.String(), fragment) {
			step(db.Statement.Context)
		}
	}))
}

// pauseAfter holds the first such query. reached is closed once it is held.
func pauseAfter(t *testing.T, service *Service, fragment string) (reached <-chan struct{}, resume func()) {
	held, resumed := make(chan struct{}), make(chan struct{})
	var used atomic.Bool
	afterQuery(t, service, fragment, func(ctx context.Context) {
		if used.Swap(true) {
			return
		}
		close(held)
		select {
		case <-resumed:
		case <-ctx.Done():
		}
	})
	return held, func() { close(resumed) }
}

func later(work func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	return done
}

func saveLater(t *testing.T, service *Service, id, text string) <-chan error {
	return later(func() error {
		_, err := service.Save(t.Context(), id, bio(text))
		return err
	})
}

func getLater(ctx context.Context, service *Service, id string) <-chan error {
	return later(func() error {
		_, _, err := service.Get(ctx, id)
		return err
	})
}

// awaitBlocked waits until a statement waits for a row lock, or done has a result.
func (s *site) awaitBlocked(t *testing.T, done <-chan error) {
	t.Helper()
	testenv.Eventually(t, "a statement waits for a row lock", func() bool {
		return s.serverStatus(t, "Innodb_row_lock_current_waits") > 0 || len(done) > 0
	})
}
