//go:build linux

package faults

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"roster/internal/testenv"
)

// In these cases something happens to Redis that costs it no account for good.

func (s *scene) fillMemory() (undo func()) {
	s.do("CONFIG", "SET", "maxmemory", 1)
	return func() { s.do("CONFIG", "SET", "maxmemory", 0) }
}

func (s *scene) requireReplica() (undo func()) {
	s.do("CONFIG", "SET", "min-replicas-to-write", 1)
	return func() { s.do("CONFIG", "SET", "min-replicas-to-write", 0) }
}

// failSave puts a folder in the snapshot's place. To Redis that is like a full
// disk, and it works for root too.
func (s *scene) failSave() (undo func()) {
	snapshot := filepath.Join(s.server.Dir(), "dump.rdb")
	must(s.t, os.Mkdir(snapshot, 0o700))
	s.do("CONFIG", "SET", "save", "3600 1")
	s.do("BGSAVE")
	s.awaitInfo("rdb_last_bgsave_status", "err")
	return func() {
		must(s.t, os.Remove(snapshot))
		s.do("SAVE")
	}
}

// fetchedSnapshot changes the replication id, as a restart would, but loses nothing.
func (s *scene) fetchedSnapshot() {
	redisCLI := testenv.Program(s.t, "redis-cli")
	s.serve()
	const recoveries = "roster_recoveries_total"
	awaitValue(s.t, recoveries, "1", func() string { return s.metric(recoveries) })
	epoch, replicationID := s.state("epoch"), s.info("master_replid")

	s.toMySQL.Cut()
	fetch := exec.CommandContext(s.t.Context(), redisCLI, "-u", s.server.URL(), "--rdb", filepath.Join(s.t.TempDir(), "copy.rdb"))
	if output, err := fetch.CombinedOutput(); err != nil {
		s.t.Fatalf("redis-cli --rdb: %v\n%s", err, output)
	}
	if s.info("master_replid") == replicationID {
		s.t.Fatal("the replication id has not changed, so this case shows nothing")
	}
	s.expectService()

	s.toMySQL.Heal()
	s.awaitHealed()
	if count, now := s.metric(recoveries), s.state("epoch"); count != "1" || now != epoch {
		s.t.Errorf("%s went from 1 to %s, and the epoch from %s to %s", recoveries, count, epoch, now)
	}
}

func (s *scene) restartWhenFull() {
	s.serve()
	session := s.signIn("alice")
	s.do("SAVE")

	s.in.Pause() // or it could recover before the limit is set
	s.server.Kill()
	must(s.t, s.server.Start(s.t.Context()))
	s.fillMemory()
	s.in.Resume()

	s.await(nameQuery("alice"), gistTaken)
	s.expect(meQuery(session), gistOK)
	s.expect(ownerSignUp("bob"), gistUnavailable)
}

func (s *scene) deletionWhenFull() {
	s.serve()
	s.signUp("bob")
	session := s.signIn("alice")
	s.fillMemory()
	s.expect(ownerSignUp("carol"), gistUnavailable)

	s.run("", "users", "delete", "bob")
	s.deleteOwnAccount(session)
	s.expectAll([]string{"alice", "bob"}, nameQuery, gistFree)
	s.awaitHealed()
	if rows := s.db.liveRows("%"); rows != 0 {
		s.t.Errorf("MySQL still has %d accounts", rows)
	}
}

// clockStepsBack leaves the lease of a dead instance. A test cannot set Redis's
// clock, so it moves the lease's end forward, which looks the same.
func (s *scene) clockStepsBack() {
	s.serve()
	reading := setTrap(s.t, []*link{s.toMySQL}, "SELECT", "FROM `accounts`")
	s.do("FLUSHALL")
	testenv.Eventually(s.t, "a recovery is under way", func() bool { return reading.sprung.Load() && s.state("recovery_until") != "" })
	s.in.Kill()
	reading.release()
	s.do("HINCRBY", "{roster}:state", "recovery_until", time.Hour.Milliseconds())

	s.in.start()
	s.await(nameQuery("alice"), gistTaken)
	s.expectService()
}

func (s *scene) refusedWrites(reason string, refuse func() (undo func())) {
	s.serve()
	session := s.signIn("alice")
	type reports struct {
		InReadyz, InStatus bool
		Metric             string
	}
	read := func() reports {
		// Reads still work, so a balancer must keep the instance.
		status, body := s.get(s.in.port, "/readyz", "")
		var ready sceneStatus
		if err := json.Unmarshal([]byte(body), &ready); err != nil || status != http.StatusOK {
			s.t.Fatalf("/readyz gave %d: %s", status, body)
		}
		return reports{
			InReadyz: strings.HasPrefix(ready.WritesRefused, "writes are refused, because "),
			InStatus: s.status().WritesRefused != "",
			Metric:   s.metric(`roster_writes_refused{reason="` + reason + `"}`),
		}
	}

	undo := refuse()
	s.expect(ownerSignUp("bob"), gistUnavailable)
	s.expect(meQuery(session), gistOK)
	awaitValue(s.t, "the report of refused writes", reports{true, true, "1"}, read)

	undo()
	awaitValue(s.t, "the report of refused writes", reports{false, false, "0"}, read)
	s.expectService()
}
