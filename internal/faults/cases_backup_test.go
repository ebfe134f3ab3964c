//go:build linux

package faults

import (
	"path/filepath"
	"sync"

	"roster/internal/testenv"
)

// In these cases the backup is in trouble, and Redis is whole.

// backlogWithoutTrim needs several batches, none of which can leave the stream.
func (s *scene) backlogWithoutTrim() {
	s.serve()
	s.toMySQL.Cut()
	s.signUp(s.newNames(2100)...)
	allowWrites := s.requireReplica()
	s.toMySQL.Heal()
	s.awaitBackedUp()

	allowWrites()
	s.awaitHealed()
}

func (s *scene) rejectedRow(free func(session string)) {
	s.serve()
	s.db.exec("ALTER TABLE accounts ADD CONSTRAINT no_odd_email CHECK (email NOT LIKE '%@odd.example.com')")
	s.expect(signUpRequest("Oswald", "first@odd.example.com", ownerPassword), gistCreated)
	// More than a batch, so that the rejected change and its cure are never copied together.
	s.signUp(s.newNames(600)...)

	s.awaitLoggedError("oswald")
	blockedBy := func() string { return s.status().BackupBlockedBy }
	awaitValue(s.t, "the account that status names", "oswald", blockedBy)

	free(s.signIn("oswald"))
	s.awaitBackedUp()
	s.awaitHealed()
	awaitValue(s.t, "the account that status names", "", blockedBy)
	s.run("", "verify")
}

func (s *scene) moveToAcceptedEmail(session string) {
	const address = "second@example.com"
	s.expect(request{"PUT", "/me/email", session, map[string]string{"password": passwordText(ownerPassword), "email": address}}, gistAccepted)
	box := &postbox{dir: filepath.Join(s.dataDir, "mail"), tokens: map[string]string{}}
	var token string
	testenv.Eventually(s.t, "the link arrives", func() (arrived bool) {
		token, arrived = box.token(address)
		return arrived
	})
	s.expect(request{method: "POST", path: "/email-verifications/confirm", body: map[string]string{"token": token}}, gistDone)
}

func (s *scene) startWithoutMySQL() {
	s.serve()
	s.toMySQL.Cut()
	s.in.Kill()
	s.in.start()
	s.expectService()

	s.toMySQL.Heal()
	s.awaitBackedUp()
}

func (s *scene) backupBehind() {
	s.serve()
	epoch, dump := s.state("epoch"), s.dumpOneCommitBehind()
	// A refill of so few accounts would be over before a request could meet it.
	refill := setTrap(s.t, []*link{s.toMySQL}, "INSERT INTO `accounts`")
	s.db.load(dump)
	testenv.Eventually(s.t, "a refill is under way", refill.sprung.Load)
	s.expectService()

	refill.release()
	s.awaitRefilled(epoch)
}

func (s *scene) backupBehindAndReadOnly() {
	s.useOwnMySQL()
	s.serve()
	epoch, dump := s.state("epoch"), s.dumpOneCommitBehind()
	s.db.exec("SET GLOBAL read_only = ON")
	s.db.load(dump)
	s.watch(s.expectService)

	s.db.exec("SET GLOBAL read_only = OFF")
	s.awaitRefilled(epoch)
}

// awaitRefilled also checks that the refill needed no recovery.
func (s *scene) awaitRefilled(epoch string) {
	s.t.Helper()
	s.awaitHealed()
	s.awaitBackedUp()
	if now := s.state("epoch"); now != epoch {
		s.t.Errorf("the epoch went from %s to %s", epoch, now)
	}
}

// hungCache has profile saves wait for the cache while they hold their connections to MySQL.
func (s *scene) hungCache() {
	cache := testenv.Redis(s.t)
	s.serve("--durability", "backup", "--cache-redis", cache.URL())
	save := request{"PUT", "/me/profile", s.signIn("alice"), map[string]string{"bio": "Hello."}}
	s.expect(save, gistOK)

	var saving sync.WaitGroup
	defer saving.Wait()
	cache.Pause()
	defer cache.Resume()
	for range 32 {
		saving.Go(func() { s.ask(save) })
	}
	s.watch(s.expectService)
}
