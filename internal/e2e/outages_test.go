package e2e

import (
	"bytes"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"roster/internal/app"
	"roster/internal/apptest"
	"roster/internal/password"
	"roster/internal/servers"
	"roster/internal/testenv"
)

func TestFrozenHolder(t *testing.T) {
	t.Parallel()
	first := start(t, apptest.Real(t))
	second := first.another(func(config *app.Config) { config.LockTimeout = 2 * time.Second })
	frozen, successor := newUser(), newUser()
	successor.name = frozen.name
	lock := func() string { return first.Redis.Get(t.Context(), recordKey("lock", frozen.name)).Val() }
	takeovers := func() bool {
		return strings.Contains(first.Redis.Info(t.Context(), "commandstats").Val(), "cmdstat_getset:")
	}

	wakeFrozen := first.freeze(func() reply { return first.signUp(frozen) }, commitWord)
	frozenLock := lock()
	first.register()
	second.register()
	equal(t, "other names signed up while the lock stood", frozenLock != "" && lock() == frozenLock && !takeovers(), true)

	// The successor stops too, so the name is still free, and only the fence can refuse the first holder.
	wakeSuccessor := second.freeze(func() reply { return second.signUp(successor) }, commitWord)
	successorLock := lock()
	equal(t, "GETSET took the lock over", takeovers() && successorLock != frozenLock, true)

	wakeFrozen().fails(503, "busy")
	equal(t, "lock after the first holder's release", lock(), successorLock)
	wakeSuccessor().is(201)
	equal(t, "owner", first.session(successor).me().Email, successor.email)
	first.signIn(frozen.email, frozen.password).fails(401, "invalid_credentials")
}

// lossyLink relays to Redis. While toLose is positive, it lets a sign-up's commit
// run, and then closes the connection in place of the reply.
func lossyLink(t *testing.T, server *servers.Redis, toLose *atomic.Int64) (url string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	var relays sync.WaitGroup
	relay := func(from, to net.Conn, pass func(chunk []byte) bool) {
		defer from.Close()
		defer to.Close()
		for buffer := make([]byte, 64<<10); ; {
			n, err := from.Read(buffer)
			if err != nil || !pass(buffer[:n]) {
				return
			}
			if _, err := to.Write(buffer[:n]); err != nil {
				return
			}
		}
	}
	relays.Go(func() {
		for {
			roster, err := listener.Accept()
			if err != nil {
				return
			}
			redis, err := net.Dial("tcp", server.Addr())
			if err != nil {
				_ = roster.Close()
				continue
			}
			var doomed atomic.Bool
			relays.Go(func() { relay(redis, roster, func([]byte) bool { return !doomed.Load() }) })
			relays.Go(func() {
				relay(roster, redis, func(chunk []byte) bool {
					if bytes.Contains(chunk, []byte(commitWord)) && toLose.Load() > 0 {
						toLose.Add(-1)
						doomed.Store(true)
					}
					return true
				})
			})
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		relays.Wait()
	})
	return "redis://" + listener.Addr().String()
}

func TestCommitReplyIsLost(t *testing.T) {
	t.Parallel()
	var toLose atomic.Int64
	server, config := testenv.Redis(t), apptest.Embedded(t)
	config.Redis, config.MySQL = lossyLink(t, server, &toLose), testenv.Database(t)
	c := start(t, config)
	other := c.another(func(config *app.Config) { config.Redis = server.URL() })
	c.register() // Redis now knows the script, so the lost reply is not a NOSCRIPT

	toLose.Store(1)
	u := c.register()
	equal(t, "replies left to lose", toLose.Load(), 0)
	equal(t, "account", other.session(u).me().ID, u.id)

	// When the client library's retry is lost too, the caller's key finishes the job.
	toLose.Store(100)
	u = newUser()
	unknown := c.with("Idempotency-Key", "key").signUp(u).fails(503, "unavailable")
	equal(t, "the 503 admits the doubt", strings.Contains(decode[problem](unknown).Detail, "may have been saved"), true)
	equal(t, "account", decode[account](other.with("Idempotency-Key", "key").signUp(u).is(201)), other.session(u).me())
	equal(t, "accounts", c.Redis.HGet(t.Context(), "{roster}:state", "accounts").Val(), "3")
}

func TestMySQLKilled(t *testing.T) {
	t.Parallel()
	config := apptest.Embedded(t)
	config.Redis = testenv.Redis(t).URL()
	server := testenv.MySQL(t)
	var err error
	config.MySQL, err = server.NewDatabase(t.Context())
	must(t, err)
	first := start(t, config)
	instances := [2]client{first, first.another(unchanged)}
	cached, uncached := first.register(), first.register()
	for _, u := range []user{cached, uncached} {
		first.session(u).call("PUT", "/me/profile", fields{"bio": "saved"}).is(200)
	}
	first.awaitCached(cached.name)

	server.Kill()
	users := []user{cached, uncached}
	for i := range 10 {
		users = append(users, instances[i%2].register())
		instances[1-i%2].session(users[len(users)-1])
	}
	first.callRoot("GET", "/readyz", nil).is(200)
	equal(t, "cached bio", first.profile(cached.name).Bio, "saved")
	first.get("/profiles/"+uncached.name).fails(503, "unavailable")
	first.session(cached).call("PUT", "/me/profile", fields{"bio": "lost"}).fails(503, "unavailable")

	must(t, server.Start(t.Context()))
	testenv.Eventually(t, "every account reaches MySQL", func() bool {
		var rows int64
		return first.DB.Table("accounts").Count(&rows).Error == nil && int(rows) == len(users)
	})
	rows := first.dumpSQL()
	for _, u := range users {
		equal(t, u.name+" is in MySQL", strings.Contains(rows, u.id) && strings.Contains(rows, u.email), true)
	}
	equal(t, "uncached bio", first.profile(uncached.name).Bio, "saved")
}

// outage is what a user had before Redis failed.
type outage struct {
	user
	session, verify, reset string
}

func (c client) beforeOutage() outage {
	c.t.Helper()
	u := c.register()
	return outage{u, c.session(u).token(), c.link(u.email, "/verify"), c.resetLink(u.email)}
}

// isUnavailable makes a good request for every documented operation. One body
// serves them all, since unknown members are ignored.
func (c client) isUnavailable(o outage) {
	c.t.Helper()
	for route, operation := range documented().operations {
		method, path, _ := strings.Cut(strings.NewReplacer("{name}", o.name, "{id}", "x").Replace(route), " ")
		var body fields
		if operation.RequestBody != nil {
			body = fields{"username": o.name, "login": o.name, "email": o.email, "password": o.password, "token": o.reset}
		}
		caller := c.as(o.session)
		if strings.HasSuffix(path, "/admin/events") { // it needs only MySQL
			continue
		} else if strings.Contains(path, "/admin/") {
			caller = c.admin()
		}
		answer := caller.callRoot(method, path, body)
		switch path {
		case "/healthz", "/openapi.json":
			answer.is(200)
		case "/auth/forward":
			answer.is(503).has("Retry-After", "2")
		default:
			answer.fails(503, "unavailable").has("Retry-After", "2")
		}
	}
	unknown := newUser()
	for _, login := range []string{o.email, unknown.name, unknown.email, "not a name"} {
		c.signIn(login, o.password).fails(503, "unavailable")
	}
	c.signUp(unknown).fails(503, "unavailable")
	c.askReset(unknown.email).fails(503, "unavailable")
	c.confirmEmail(o.verify).fails(503, "unavailable")
	c.get("/usernames/"+unknown.name).fails(503, "unavailable")
	c.get("/profiles/"+unknown.name).fails(503, "unavailable")
}

func (c client) awaitReady() {
	c.t.Helper()
	testenv.Eventually(c.t, "/readyz", func() bool { return c.callRoot("GET", "/readyz", nil).status == 200 })
}

func TestRedisDown(t *testing.T) {
	t.Parallel()
	server, config := testenv.Redis(t, "--appendonly", "yes", "--appendfsync", "always"), apptest.Embedded(t)
	config.Redis, config.MySQL = server.URL(), testenv.Database(t)
	first := start(t, config)
	instances, before := [2]client{first, first.another(unchanged)}, first.beforeOutage()

	server.Kill()
	for _, c := range instances {
		c.isUnavailable(before)
	}

	must(t, server.Start(t.Context()))
	for _, c := range instances {
		c.awaitReady()
		equal(t, "account of the old session", c.as(before.session).me().ID, before.id)
	}
	first.confirmEmail(before.verify).is(204)
}

func TestRedisEmptied(t *testing.T) {
	t.Parallel()
	for name, empty := range map[string]func(*testing.T, *servers.Redis){
		"FLUSHALL": func(t *testing.T, server *servers.Redis) {
			must(t, testenv.RedisClient(t, server).FlushAll(t.Context()).Err())
		},
		"restart": func(t *testing.T, server *servers.Redis) {
			server.Kill()
			must(t, server.Start(t.Context()))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, config := testenv.Redis(t), apptest.Embedded(t)
			config.Redis, config.MySQL = server.URL(), testenv.Database(t)
			config, toMySQL := apptest.BehindProxy(t, config)
			first := start(t, config)
			instances, before := [2]client{first, first.another(unchanged)}, first.beforeOutage()

			users, deleted := []user{before.user, instances[1].register(), first.register()}, first.register()
			first.session(deleted).deleteMe(deleted.password).is(204)
			must(t, first.Accounts.Settle(t.Context()))
			backup := first.dumpSQL()

			toMySQL.Cut() // holds the recovery back, so that the time before it can be seen
			empty(t, server)
			instances[1].isUnavailable(before)
			toMySQL.Heal()

			for _, c := range instances {
				c.awaitReady()
				for _, u := range users {
					restored := decode[signedIn](c.signIn(u.email, u.password).is(201)).Account
					equal(t, "account", restored, account{u.id, u.name, u.email, false, restored.CreatedAt})
					c.signUp(u).fails(409, "username_taken", "username:taken", "email:taken")
				}
				c.signIn(deleted.name, deleted.password).fails(401, "invalid_credentials")
			}
			equal(t, "backup", first.dumpSQL(), backup)
		})
	}
}

// TestSignInFlood uses real hashes, and runs alone since it takes every core.
func TestSignInFlood(t *testing.T) {
	config := apptest.Real(t)
	config.Argon2Memory, config.Argon2Time = password.Default.MemoryKiB, password.Default.Time
	first := start(t, config)
	instances, u, unknown := [2]client{first, first.another(unchanged)}, first.register(), newUser()
	first.session(u)

	kinds := []struct {
		login, password string
		status          int
	}{{u.name, u.password, 201}, {u.email, newPassword(), 401}, {unknown.name, u.password, 401}}
	replies := race(200, func(i int) reply {
		kind := kinds[i%len(kinds)]
		return instances[i%2].signIn(kind.login, kind.password)
	})
	statuses, busy := map[int]int{}, uint64(0)
	for i, r := range replies {
		statuses[r.status]++
		if r.status != 429 && r.status != 503 {
			r.is(kinds[i%len(kinds)].status)
		} else if decode[problem](r).Code == "busy" {
			busy++
		}
	}
	t.Logf("answers by status: %v", statuses)
	equal(t, "busy answers against the hash queues' refusals", busy, instances[0].Hasher.Stats().Refused+instances[1].Hasher.Stats().Refused)
	first.session(first.register())
}
