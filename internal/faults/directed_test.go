//go:build linux

package faults

import (
	"time"

	"roster/internal/stored"
	"roster/internal/testenv"
	"roster/locks"
	"roster/store"
)

// These faults need an exact order of events, which chance would seldom give.

// interruptRecovery strikes a second time once the recovery from the first has
// got as far as reading the backup's accounts.
func (r *rig) interruptRecovery(first, second func()) {
	reading := setTrap(r.t, r.mysqlLinks, "SELECT * FROM `accounts`")
	defer reading.release()
	first()
	testenv.Eventually(r.t, "a recovery is under way", reading.sprung.Load)
	second()
}

// interruptRefill strikes a second time while the refill after the first asks Redis for a page.
func (r *rig) interruptRefill(first, second func()) {
	r.awaitWriteInRedis()
	afterDump := r.marks().Last
	testenv.Eventually(r.t, "the stream has lost what the dump lacks", func() bool { return r.marks().Trimmed.Compare(afterDump) >= 0 })

	const firstCursorAndPageSize = "\r\n0\r\n$4\r\n1500\r\n"
	paging := setTrap(r.t, r.redisLinks, firstCursorAndPageSize)
	defer paging.release()
	first()
	testenv.Eventually(r.t, "a refill is under way", paging.sprung.Load)
	second()
}

func (r *rig) anyDirector() *client { return r.director(pick(r.random, r.instances...)) }

// register returns a new pool whose first name has an acknowledged account.
func (r *rig) register(c *client) (p *pool, password int) {
	testenv.Eventually(r.t, "a sign-up succeeds", func() bool {
		p = r.newPool()
		o := c.signUp(p, 0, 0)
		password = o.password
		return o.outcome == succeeded
	})
	return p, password
}

// lateCommits takes the lock over from a sign-up, a password change and a
// deletion, each of which has already sent its write.
func (r *rig) lateCommits() {
	which := r.random.IntN(len(r.instances))
	c := r.director(r.instances[which])
	for _, write := range []func(p *pool, name, password int, session string) operation{
		func(p *pool, name, _ int, _ string) operation { return c.signUp(p, name+1, 1) },
		c.changePassword, c.deleteAccount,
	} {
		testenv.Eventually(r.t, "a write is caught on its way to Redis", func() bool {
			p, password := r.register(c)
			session := c.signIn(p, 0, password)
			return r.overtake(r.redisLinks[which], p, func() operation { return write(p, 0, password, session) })
		})
	}
}

// overtake reports false if the write failed before its commit. The new holders
// write nothing, so that only the fence stands in the old one's way.
func (r *rig) overtake(l *link, p *pool, write func() operation) bool {
	commit := setTrap(r.t, []*link{l}, stored.ChangesKey, store.LockPrefix+p.namePrefix())
	defer commit.release()
	answered := make(chan operation, 1)
	go func() { answered <- write() }()
	testenv.Eventually(r.t, "the write is sent", func() bool { return commit.sprung.Load() || len(answered) > 0 })
	if !commit.sprung.Load() {
		return false
	}

	locker := locks.New(r.redis, store.LockPrefix, lockTimeout)
	for name := range poolNames {
		testenv.Eventually(r.t, "the lock is taken over", func() bool {
			lock, err := locker.TryLock4Reg(r.t.Context(), p.name(name))
			return err == nil && locker.Unlock4Reg(r.t.Context(), lock) == nil
		})
	}
	commit.release()
	if o := <-answered; o.outcome != unknown {
		r.t.Errorf("pool %d: a write whose lock had been taken over must get 503: %v", p.number, o)
	}
	return true
}

// loseRedisAlone keeps the recovery from starting, and asks about an account
// that Redis has lost.
func (r *rig) loseRedisAlone(lose func()) {
	c := r.anyDirector()
	p, password := r.register(c)
	defer cutLinks(r.mysqlLinks...)()
	lose()
	c.checkName(p, 0) // it may meet a dead connection
	c.inquire(p, password)
}

// lateBatch has a worker read a sign-up from the stream and then stall. Redis
// loses the sign-up and is recovered, the worker wakes, and somebody else
// registers the name. Had the batch been applied, two rows would have that name.
func (r *rig) lateBatch() {
	// Any other write would carry the backup past the batch, and make it harmless.
	defer r.still()()
	r.awaitHealed()
	r.awaitEmptyStream()
	const stalled, other = 0, 1

	var p *pool
	cutLinks(r.mysqlLinks...)
	testenv.Eventually(r.t, "a sign-up reaches Redis", func() bool {
		p = r.newPool()
		c := r.director(r.instances[other])
		c.signUp(p, 0, 0)
		return c.checkName(p, 0).outcome == nameTaken
	})
	// Any earlier, the trap could catch a pass that only renews the heartbeat.
	batch := setTrap(r.t, []*link{r.mysqlLinks[stalled]}, "FOR UPDATE")
	defer batch.release()
	r.mysqlLinks[stalled].Heal()
	testenv.Eventually(r.t, "the worker has read the batch", batch.sprung.Load)
	r.flush()
	r.mysqlLinks[other].Heal()
	r.awaitHealed()

	defer cutLinks(r.mysqlLinks[other])()
	batch.release()
	r.director(r.instances[stalled]).signUp(p, 0, 1)
}

// stepClockBack leaves what an instance leaves when it dies in a recovery, and
// Redis's clock then steps back: a lease with an hour to run.
func (r *rig) stepClockBack() {
	until := time.Now().Add(time.Hour).UnixMilli()
	must(r.t, r.redis.Eval(r.t.Context(), `
		redis.call('HSET', KEYS[1], 'recovery', 'of a dead instance', 'recovery_until', ARGV[1],
			'recovery_server', redis.call('HGET', KEYS[1], 'ready'))
		return redis.call('HDEL', KEYS[1], 'ready')`, []string{stored.StateKey}, until).Err())
}
