//go:build linux

package faults

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"roster/internal/testenv"
)

// In these cases Redis loses data with no restart, so nothing about the server shows it.

func (s *scene) snapshot() (rollBack func()) {
	s.do("SAVE")
	return func() { s.do("DEBUG", "RELOAD", "NOSAVE") }
}

// dumpKeys pauses the instance while it works. Otherwise the instance could
// notice a rollback that is half done, which is easier than a whole one.
func (s *scene) dumpKeys() (rollBack func()) {
	ctx := s.t.Context()
	s.in.Pause()
	defer s.in.Resume()
	dump := map[string]string{}
	for _, key := range s.redis.Keys(ctx, "{roster}:*").Val() {
		// A key may have expired since it was listed.
		if value, err := s.redis.Dump(ctx, key).Result(); !errors.Is(err, redis.Nil) {
			must(s.t, err)
			dump[key] = value
		}
	}
	return func() {
		s.in.Pause()
		defer s.in.Resume()
		for _, key := range s.redis.Keys(ctx, "{roster}:*").Val() {
			s.do("DEL", key)
		}
		for key, value := range dump {
			s.do("RESTORE", key, 0, value, "REPLACE")
		}
	}
}

func (s *scene) silentRollback(save func() (rollBack func())) {
	s.serve("--durability", "backup")
	rollBack := save()
	// There are more of these than of later sign-ups, so the later ones get versions that MySQL has seen.
	lost := s.newNames(20)
	s.signUp(lost...)
	s.awaitHealed()
	rollBack()

	if got := s.ask(strangerSignUp(lost[0])); got != gistConflict && got != gistUnavailable {
		s.t.Errorf("a stranger who asked for a taken name got %s", got)
	}
	var later []string
	testenv.Eventually(s.t, "ten more sign-ups succeed", func() bool {
		if name := s.newName(); s.ask(ownerSignUp(name)) == gistCreated {
			later = append(later, name)
		}
		return len(later) == 10
	})
	for _, name := range later {
		if s.db.liveRows(name) != 1 {
			s.t.Fatalf("%s got 201 at --durability backup, and is not in MySQL", name)
		}
	}
	s.awaitHealed()
	s.expectAll(append(lost, later...), ownerSignIn, gistCreated)
}

func (s *scene) importAccounts(names []string) {
	s.t.Helper()
	var file strings.Builder
	file.WriteString("username,email,password_hash\n")
	for _, name := range names {
		fmt.Fprintf(&file, "%s,%[1]s@example.com,\n", name)
	}
	s.run(file.String(), "import", "-")
	s.awaitHealed()
}

// accountKeys counts the names whose account Redis has. Roster does not see it look.
func (s *scene) accountKeys(names []string) int {
	keys := make([]string, len(names))
	for i, name := range names {
		keys[i] = "{roster}:account:" + name
	}
	count, err := s.redis.Exists(s.t.Context(), keys...).Result()
	must(s.t, err)
	return int(count)
}

func (s *scene) eviction() {
	s.serve()
	names := s.newNames(2000)
	s.importAccounts(names)

	// This policy spares the busy state key, whose loss is easy to notice. With
	// MySQL cut off, no repair can hide a wrong answer.
	const policy = "allkeys-lfu"
	s.toMySQL.Cut()
	s.do("CONFIG", "SET", "maxmemory-policy", policy)
	testenv.Eventually(s.t, "a quarter of the accounts are evicted", func() bool {
		used, err := strconv.Atoi(s.info("used_memory"))
		must(s.t, err)
		s.do("CONFIG", "SET", "maxmemory", used-50_000)
		s.do("CONFIG", "SET", "maxmemory", 0)
		return s.accountKeys(names) <= len(names)*3/4
	})
	s.expectAll(names, nameQuery, gistTaken, gistUnavailable)

	s.toMySQL.Heal()
	s.awaitLoggedError(policy)
	awaitValue(s.t, "the number of accounts in Redis", len(names), func() int { return s.accountKeys(names) })
	s.await(nameQuery(s.newName()), gistFree)
	s.expectAll(names, nameQuery, gistTaken)
}

func (s *scene) deletedKey() {
	s.serve()
	session := s.signIn("alice")
	s.toMySQL.Cut() // so that the repair waits
	s.do("DEL", "{roster}:account:alice")

	s.expect(strangerSignUp("alice"), gistConflict, gistUnavailable)
	s.expect(nameQuery("alice"), gistTaken, gistUnavailable)
	for _, r := range []request{
		ownerSignIn("alice"), ownerSignIn("alice@example.com"), meQuery(session), {method: "GET", path: "/profiles/alice"},
	} {
		s.expect(r, gistUnavailable)
	}

	s.toMySQL.Heal()
	s.await(ownerSignIn("alice"), gistCreated)
	s.awaitLoggedError("has lost accounts")
}

func (s *scene) refillAfterLoss() {
	s.serve()
	dump := s.dumpOneCommitBehind()
	s.toMySQL.Cut()
	s.do("DEL", "{roster}:account:alice")
	s.db.load(dump)
	s.toMySQL.Heal()

	// Nobody asks for alice, so the refill must find out by itself that she was lost and not deleted.
	s.awaitHealed()
	if s.db.liveRows("alice") != 1 {
		s.t.Fatal("the refill turned the only copy of an account into a tombstone")
	}
	s.await(ownerSignIn("alice"), gistCreated)
	s.awaitBackedUp()
}
