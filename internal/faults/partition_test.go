//go:build linux

package faults

import (
	"roster/internal/testenv"
)

// partition is a network that has split, with a primary and an instance on each side.
type partition struct {
	*rig
	// The bystander is the replica that is not promoted.
	old, promoted, bystander *redisNode
	// stays and moves are the indexes of the instances on the old side and on the new.
	stays, moves int
	// divergedAt is the time before the split.
	divergedAt int64
	// undoConfig makes the new primary demand a replica again.
	undoConfig func()
}

// split cuts a replica off, lets it fall behind, and promotes it. The old primary
// keeps the other replica, and so goes on taking writes.
func (r *rig) split() *partition {
	p := &partition{rig: r, stays: r.random.IntN(2), divergedAt: r.now()}
	p.moves = 1 - p.stays
	old, replicas := r.replicas.roles(r.addressed)
	first := r.random.IntN(2)
	p.old, p.promoted, p.bystander = old, replicas[first], replicas[1-first]

	// With only its replies lost, the old primary still counts the replica as online.
	pick(r.random, p.promoted.uplink.Cut, p.promoted.uplink.DropReplies)()
	r.awaitWriteInRedis()
	r.replicas.promote(p.promoted)
	r.useRedis(p.promoted.Redis)
	// Alone on its side, it could otherwise not compete with the old one.
	p.undoConfig = r.configure("min-replicas-to-write", "0")

	toRedis := r.redisLinks[p.moves]
	toRedis.pointTo(p.promoted.Addr())
	cutLinks(toRedis)()
	return p
}

// awaitTakeover returns once the new primary has the record. From then on the old
// side's reads may be stale, until the caller ends the spell.
func (p *partition) awaitTakeover() *staleSpell {
	p.t.Helper()
	spell := p.allowStaleReads(p.divergedAt, p.instances[p.stays])
	testenv.Eventually(p.t, "the new primary takes over", func() bool {
		asked := p.now()
		if p.marks().Ready {
			return true
		}
		spell.from = asked
		return false
	})
	return spell
}

// awaitRefusal returns once the instance on the old side has seen that it is left behind.
func (p *partition) awaitRefusal() {
	p.t.Helper()
	testenv.Eventually(p.t, "the instance on the replaced primary refuses", func() bool { return !p.instances[p.stays].answers("/readyz") })
}

// contest registers a name on the new side, and asks about it on the old.
func (p *partition) contest() {
	contested, password := p.register(p.director(p.instances[p.moves]))
	c := p.director(p.instances[p.stays])
	c.checkName(contested, 0)
	c.signIn(contested, 0, password)
	c.signUp(contested, 0, 1)
}

// mend demotes the old primary. Its instance keeps its connections, and has to
// find the new primary by itself.
func (p *partition) mend() {
	p.redisLinks[p.stays].pointTo(p.promoted.Addr())
	p.replicas.follow(p.promoted, p.old, p.bystander)
	awaitInfo(p.t, p.redis, "state=online")
	p.undoConfig()
}

// splitWithoutMySQL leaves the old side with no way to learn that it was replaced.
// It must acknowledge nothing.
func (r *rig) splitWithoutMySQL() {
	p := r.split()
	defer cutLinks(r.mysqlLinks[p.stays])()
	r.director(r.instances[p.stays]).signUp(r.newPool(), 0, 0)
	spell := p.awaitTakeover()
	p.contest()
	p.mend()
	spell.until = r.now()
}

// splitWithMySQL lets the old side acknowledge writes through MySQL, while the new
// side waits. Half the time the old side then misses its heartbeats, and comes
// back to a MySQL that the new side has taken.
func (r *rig) splitWithMySQL() {
	p := r.split()
	// A slow machine can make the old side miss its heartbeats at any time.
	early := r.allowStaleReads(p.divergedAt, r.instances[p.stays])
	contested, password := r.register(r.director(r.instances[p.stays]))
	r.director(r.instances[p.moves]).inquire(contested, password)
	r.linger()
	if early.until = r.now(); !r.marks().Ready {
		early.instances = nil
	}

	if r.random.IntN(2) == 0 {
		heal := cutLinks(r.mysqlLinks[p.stays])
		spell := p.awaitTakeover()
		heal()
		p.awaitRefusal()
		spell.until = r.now()
		p.contest()
		r.linger()
	}
	p.mend()
}

// strandPrimary leaves the old primary with no replica, so that it refuses writes.
// Its instance reaches MySQL, and must stop answering from it.
func (r *rig) strandPrimary() {
	p := r.split()
	p.promoted.uplink.Cut() // the old primary may still be counting this replica
	r.replicas.follow(p.promoted, p.bystander)
	spell := p.awaitTakeover()
	p.awaitRefusal()
	spell.until = r.now()
	p.contest()
	p.mend()
}

func (r *rig) cutOffReplica() {
	primary, replicas := r.replicas.roles(r.addressed)
	replica := pick(r.random, replicas...)
	pick(r.random, replica.uplink.Cut, replica.uplink.DropReplies)()
	r.linger()
	r.replicas.follow(primary, replica)
}
