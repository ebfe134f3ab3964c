//go:build linux

package faults

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"roster/internal/servers"
	"roster/internal/testenv"
)

// scene is one Redis, one database, and the instance of Roster that uses them.
type scene struct {
	t      *testing.T
	server *servers.Redis
	redis  *redis.Client
	db     *sceneDatabase
	// If they are set before serve, the instance dials these in place of the servers.
	redisAddr, mysqlAddr string

	in      *instance
	toMySQL *link
	metrics *servers.Port
	dataDir string
	// signUps counts the names that newName has given out.
	signUps int
}

func newScene(t *testing.T) *scene {
	s := &scene{t: t, db: openSceneDatabase(t, testenv.Database(t))}
	return s.withNewRedis()
}

// withNewRedis returns a scene that shares only the database with this one.
func (s *scene) withNewRedis() *scene {
	server := testenv.Redis(s.t, "--enable-debug-command", "local")
	return &scene{t: s.t, db: s.db, server: server, redis: testenv.RedisClient(s.t, server), dataDir: s.t.TempDir()}
}

// launch starts the instance, which may not be ready yet.
func (s *scene) launch(flags ...string) {
	s.t.Helper()
	var err error
	s.metrics, err = servers.ReservePort()
	must(s.t, err)
	s.toMySQL = newLink(s.t, cmp.Or(s.mysqlAddr, s.db.addr))
	s.in = startInstance(s.t, append([]string{
		"--redis", "redis://" + cmp.Or(s.redisAddr, s.server.Addr()), "--mysql", s.db.dsnAt(s.toMySQL.Addr()),
		"--metrics-listen", s.metrics.Addr(), "--data-dir", s.dataDir,
	}, flags...)...)
}

// serve starts the instance, and returns once it is ready and both stores have alice.
func (s *scene) serve(flags ...string) {
	s.t.Helper()
	s.launch(flags...)
	s.awaitHealed()
	s.signUp("alice")
	s.awaitHealed()
}

// run runs a command on the scene's stores, and returns what it printed.
func (s *scene) run(stdin string, args ...string) []byte {
	s.t.Helper()
	cmd := command(s.t, append(args, "--redis", s.server.URL(), "--mysql", s.db.dsnAt(s.db.addr))...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("roster %s: %v\n%s%s", strings.Join(args, " "), err, stdout, &stderr)
	}
	return stdout
}

// sceneStatus has the fields of `roster status` that the cases read.
type sceneStatus struct {
	WritesRefused   string `json:"writes_refused"`
	BackupBlockedBy string `json:"backup_blocked_by"`
}

func (s *scene) status() (status sceneStatus) {
	s.t.Helper()
	must(s.t, json.Unmarshal(s.run("", "status", "--json"), &status))
	return status
}

// metric returns the value of one series, or "" if there is none.
func (s *scene) metric(series string) string {
	_, text := s.get(s.metrics, "/metrics", "")
	_, after, _ := strings.Cut(text, "\n"+series+" ")
	value, _, _ := strings.Cut(after, "\n")
	return value
}

func (s *scene) awaitLoggedError(word string) {
	s.t.Helper()
	testenv.Eventually(s.t, "the log has an error with "+strconv.Quote(word), func() bool {
		log, err := os.ReadFile(s.in.logPath)
		must(s.t, err)
		return slices.ContainsFunc(strings.Split(string(log), "\n"), func(line string) bool {
			return strings.Contains(line, "ERROR") && strings.Contains(line, word)
		})
	})
}

// do sends a command to Redis.
func (s *scene) do(args ...any) {
	s.t.Helper()
	must(s.t, s.redis.Do(s.t.Context(), args...).Err())
}

// info returns a field of Redis's INFO.
func (s *scene) info(field string) string {
	_, after, _ := strings.Cut(s.redis.Info(s.t.Context()).Val(), "\n"+field+":")
	value, _, _ := strings.Cut(after, "\r")
	return value
}

func (s *scene) awaitInfo(field, want string) {
	s.t.Helper()
	awaitValue(s.t, "Redis's "+field, want, func() string { return s.info(field) })
}

// state returns a field of the record's state, or "".
func (s *scene) state(field string) string {
	return s.redis.HGet(s.t.Context(), "{roster}:state", field).Val()
}

// awaitHealed returns once the instance is ready, and the backup has all that
// Redis has. The stream is then empty, so a backup that goes back needs a refill.
func (s *scene) awaitHealed() {
	s.t.Helper()
	noRefill := "refill_phase = ''"
	if *release1 {
		noRefill = "TRUE" // it is not ready during a refill
	}
	testenv.Eventually(s.t, "the stores heal", func() bool {
		var lastEpoch, lastCounter int64
		_, _ = fmt.Sscanf(s.state("last"), "%d-%d", &lastEpoch, &lastCounter) // zero before the first write
		var healed bool
		err := s.db.QueryRow("SELECT epoch = ? AND (applied_epoch, applied_counter) >= (?, ?) AND "+noRefill+" FROM control",
			s.state("epoch"), lastEpoch, lastCounter).Scan(&healed)
		return err == nil && healed && s.redis.XLen(s.t.Context(), "{roster}:changes").Val() == 0 && s.in.answers("/readyz")
	})
}

// awaitValue is testenv.Eventually with a failure that shows the last value read.
func awaitValue[T comparable](t *testing.T, what string, want T, read func() T) {
	t.Helper()
	var got T
	defer func() {
		if got != want {
			t.Logf("%s is still %#v", what, got)
		}
	}()
	testenv.Eventually(t, fmt.Sprintf("%s becomes %#v", what, want), func() bool {
		got = read()
		return got == want
	})
}
