//go:build linux

package faults

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"roster/internal/testenv"
)

// service is what must go on working through a fault. While Redis holds the record
// whole, no trouble of anything else may stop a request that needs only Redis.
type service int

const (
	// noService is for a fault that harms Redis, or the way to it.
	noService service = iota
	// nameChecks is all that is left while Redis refuses writes.
	nameChecks
	// allButBackup adds sign-ins, and writes unless they wait for the backup.
	allButBackup
	// fullService adds the writes that wait for the backup.
	fullService
)

const (
	probeRest = 50 * time.Millisecond
	// Roster's shortest timeout for Redis is twice this.
	longStall = 500 * time.Millisecond
)

// prober asks one instance for a service. It has names of its own, so it competes
// with nobody, and knows the one right answer to each request.
type prober struct {
	*rig
	instance *instance
	fault    fault
	rounds   atomic.Int64
	// readyStart counts the instance's starts, up to the last one that got ready.
	readyStart int64

	refusals []refusal
	stalls   []period
}

type period struct{ from, until int64 }

type refusal struct {
	period
	request request
	answer  answer
	err     error
}

func (r *rig) registerResident() (number int) {
	testenv.Eventually(r.t, "a sign-up succeeds", func() bool {
		number = r.fresh()
		a, _ := r.instances[0].call(memberSignUp(number))
		return a.status == http.StatusCreated
	})
	return number
}

// probeDuring checks that a fault spares what it should, until the stores have
// healed, and that it causes no recovery.
func (r *rig) probeDuring(f fault, injectAndHeal func()) {
	if f.spares == noService {
		injectAndHeal()
		return
	}
	epoch := r.marks().Epoch
	ctx, stop := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	defer func() {
		stop()
		running.Wait()
		for _, p := range r.probers {
			p.judge()
		}
		r.probers = nil
	}()
	for _, in := range r.instances {
		p := &prober{rig: r, instance: in, fault: f, readyStart: in.starts.Load()}
		r.probers = append(r.probers, p)
		running.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(probeRest) {
				p.round()
			}
		})
		running.Go(func() { p.watchForStalls(ctx) })
	}
	injectAndHeal()
	r.awaitProbes()
	if now := r.marks().Epoch; now != epoch {
		r.t.Errorf("%s: Redis was whole, but a recovery took it from epoch %d to %d", f.name, epoch, now)
	}
}

// awaitProbes returns once each running instance has had a whole round of probes.
func (r *rig) awaitProbes() {
	r.t.Helper()
	targets := make([]int64, len(r.probers))
	for i, p := range r.probers {
		targets[i] = p.rounds.Load() + 2 // one may have begun already
	}
	for i, p := range r.probers {
		testenv.Eventually(r.t, "an instance is probed", func() bool { return p.instance.halted.Load() || p.rounds.Load() >= targets[i] })
	}
}

func (p *prober) round() {
	p.busy.RLock()
	defer p.busy.RUnlock()
	if start := p.instance.starts.Load(); start != p.readyStart {
		if !p.instance.servesPage("/readyz") {
			return
		}
		p.readyStart = start
	}
	defer p.rounds.Add(1)

	if a, ok := p.expect(http.StatusOK, nameCheckRequest(memberName(p.resident))); ok && a.Available {
		p.t.Errorf("%s: a name that has an account was called available", p.fault.name)
	}
	switch {
	case p.fault.spares == nameChecks:
	case p.fault.spares == allButBackup && p.durability == "backup":
		p.expect(http.StatusCreated, signInRequest(memberName(p.resident), p.resident))
	default:
		number := p.fresh()
		if _, ok := p.expect(http.StatusCreated, memberSignUp(number)); !ok {
			return
		}
		if a, ok := p.expect(http.StatusCreated, signInRequest(memberName(number), number)); ok {
			p.expect(http.StatusNoContent, deletionRequest(a.Token, number))
		}
	}
}

func (p *prober) expect(status int, r request) (a answer, ok bool) {
	called := p.now()
	a, err := p.instance.call(r)
	ok = err == nil && a.status == status
	// Kill sets halted before the process dies, and start counts before it clears that.
	if killed := err != nil && p.instance.halted.Load() || p.instance.starts.Load() != p.readyStart; !ok && killed {
		return a, false
	}
	p.probes.Add(1)
	if !ok {
		p.refusals = append(p.refusals, refusal{period{called, p.now()}, r, a, err})
	}
	return a, ok
}

// watchForStalls notes when Redis, the instance or the test itself is slow at
// something that takes no work.
func (p *prober) watchForStalls(ctx context.Context) {
	for from := p.now(); ctx.Err() == nil; {
		_ = p.redis.Ping(p.t.Context()) // even a refusal shows that Redis is running
		p.instance.servesPage("/healthz")
		time.Sleep(probeRest)
		until := p.now()
		if time.Duration(until-from) > longStall {
			p.stalls = append(p.stalls, period{from, until})
		}
		from = until
	}
}

// judge excuses only what a paused instance or a slow machine explains: a lock
// that ran out, and a timeout during a stall.
func (p *prober) judge() {
	for _, r := range p.refusals {
		took := time.Duration(r.until - r.from)
		lostLock := r.answer.Code == "busy" && took >= lockTimeout
		stalled := slices.ContainsFunc(p.stalls, func(s period) bool { return s.from <= r.until && r.from <= s.until })
		if lostLock || stalled && (r.err != nil || r.answer.status == http.StatusServiceUnavailable) {
			p.excusedProbes.Add(1)
			continue
		}
		p.t.Errorf("%s: Redis was whole, but at %v %s %s got %+v (error: %v) after %v from %s", p.fault.name,
			time.Duration(r.from).Round(time.Millisecond), r.request.method, r.request.path, r.answer, r.err,
			took.Round(time.Millisecond), p.instance.port.Addr())
		return
	}
}
