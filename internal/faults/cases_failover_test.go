//go:build linux

package faults

import (
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"roster/internal/testenv"
)

// follow makes the scene's Redis a replica of the server at addr.
func (s *scene) follow(addr string) {
	s.t.Helper()
	host, port, err := net.SplitHostPort(addr)
	must(s.t, err)
	s.do("REPLICAOF", host, port)
	s.awaitInfo("master_link_status", "up")
}

// addReplica returns the scene of a new replica, and its link to this primary.
func (s *scene) addReplica() (*scene, *link) {
	s.t.Helper()
	replica, toPrimary := s.withNewRedis(), newLink(s.t, s.server.Addr())
	replica.follow(toPrimary.Addr())
	// A primary may hold its stream back until the replica's first report, a second later.
	s.awaitReplicated(replica)
	return replica, toPrimary
}

// awaitReplicated returns once a replica has all that this primary has now.
func (s *scene) awaitReplicated(replica *scene) {
	s.t.Helper()
	marker := "marker:" + s.info("master_repl_offset")
	s.do("SET", marker, "")
	awaitValue(s.t, "the replica's copy of the newest key", 1, func() int64 { return replica.redis.Exists(s.t.Context(), marker).Val() })
}

// splitPrimaries serves with the settings that the docs advise, and two replicas.
// It then cuts one replica off and promotes it. The old primary keeps the other.
func (s *scene) splitPrimaries() (promoted *scene) {
	s.t.Helper()
	s.addReplica()
	promoted, toPrimary := s.addReplica()
	s.requireReplica()
	s.serve("--durability", "replica")
	// Only in a sealed epoch could replicas alone acknowledge a write. Release 1 has no seal.
	testenv.Eventually(s.t, "the epoch is sealed", func() bool { return *release1 || s.state("sealed") == s.state("epoch") })
	s.awaitReplicated(promoted)

	toPrimary.Cut()
	promoted.do("REPLICAOF", "NO", "ONE")
	promoted.addReplica()
	promoted.requireReplica()
	return promoted
}

func (s *scene) primaryCutOff() {
	promoted := s.splitPrimaries()
	s.toMySQL.Cut()
	promoted.launch("--durability", "replica")
	names := s.newNames(clients)
	answers := s.askAll(names, ownerSignUp)

	promoted.awaitHealed()
	s.follow(promoted.server.Addr())
	for i, name := range names {
		if answers[i] != gistUnavailable && promoted.ask(ownerSignIn(name)) != gistCreated {
			s.t.Errorf("the old primary gave %s a %s, and the account is lost", name, answers[i])
		}
	}
	promoted.expectService()
}

func (s *scene) twoPrimaries() {
	promoted := s.splitPrimaries()
	promoted.launch("--durability", "replica")
	var acknowledged []request // a sign-in for each sign-up that got 201
	s.watch(func() {
		name := s.newName()
		var onOld, onNew gist
		var both sync.WaitGroup
		both.Go(func() { onOld = s.ask(ownerSignUp(name)) })
		both.Go(func() { onNew = promoted.ask(strangerSignUp(name)) })
		both.Wait()
		switch {
		case onOld == gistCreated && onNew == gistCreated:
			s.t.Fatalf("%s got 201 on both primaries", name)
		case onOld == gistCreated:
			acknowledged = append(acknowledged, ownerSignIn(name))
		case onNew == gistCreated:
			acknowledged = append(acknowledged, signInRequest(name, strangerPassword))
		}
	})

	s.follow(promoted.server.Addr())
	promoted.awaitHealed()
	for _, signIn := range acknowledged {
		promoted.expect(signIn, gistCreated)
	}
	promoted.signUp("bob")
}

func (s *scene) replacedPrimary() {
	promoted, toPrimary := s.addReplica()
	s.requireReplica()
	s.serve()
	session := s.signIn("alice")
	s.awaitReplicated(promoted)

	// With no replica the old primary refuses every write, even one that would mark it as replaced.
	toPrimary.Cut()
	s.awaitInfo("connected_slaves", "0")
	promoted.do("REPLICAOF", "NO", "ONE")
	promoted.launch()
	promoted.awaitHealed()
	promoted.signUp("bob")
	promoted.run("", "users", "disable", "alice")

	type answers struct {
		TakenName    gist
		DisabledUser int
	}
	refused := answers{gistUnavailable, http.StatusServiceUnavailable}
	askOldPrimary := func() answers {
		status, _ := s.get(s.in.port, "/auth/check", session)
		return answers{s.ask(nameQuery("bob")), status}
	}
	awaitValue(s.t, "what the old primary says", refused, askOldPrimary)
	// It must remember, when it can no longer ask MySQL.
	s.toMySQL.Cut()
	s.watch(func() {
		if got := askOldPrimary(); got != refused {
			s.t.Fatalf("the old primary answers again: %+v", got)
		}
	})
}

// movableAddress is like a DNS name or a virtual address. After move, new
// connections go to another server, and the old ones stay open.
func (s *scene) movableAddress(upstream string) (addr string, move func(to string)) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(s.t, err)
	s.t.Cleanup(func() { _ = listener.Close() })
	var target atomic.Pointer[string]
	target.Store(&upstream)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go new(link).relay(client, *target.Load())
		}
	}()
	return listener.Addr().String(), func(to string) { target.Store(&to) }
}

func (s *scene) redisSwitchover() {
	successor := s.withNewRedis()
	successor.follow(s.server.Addr())
	var move func(to string)
	s.redisAddr, move = s.movableAddress(s.server.Addr())
	s.serve()
	// Requests side by side open several connections, all to the old server.
	names := s.newNames(10 * clients)
	s.signUp(names...)
	s.expectAll(names, nameQuery, gistTaken)
	s.awaitHealed()

	s.do("FAILOVER")
	s.awaitInfo("master_failover_state", "no-failover")
	successor.awaitInfo("role", "master")
	move(successor.server.Addr())

	awaitValue(s.t, "the number of reads that fail", 0, func() int {
		return len(slices.DeleteFunc(s.askAll(names, nameQuery), func(got gist) bool { return got == gistTaken }))
	})
	testenv.Eventually(s.t, "a sign-up succeeds", func() bool { return s.ask(ownerSignUp(s.newName())) == gistCreated })
}

func (s *scene) mysqlSwitchover() {
	shared := s.db
	s.useOwnMySQL()
	old, successor := s.db, shared.namesake(s.db)
	var move func(to string)
	s.mysqlAddr, move = s.movableAddress(old.addr)
	s.serve()

	old.exec("SET GLOBAL read_only = ON")
	successor.load(old.dump())
	move(successor.addr)
	s.db = successor

	s.expectService()
	s.awaitBackedUp()
}
