package backup

import (
	"net"
	"testing"

	"roster/internal/servers"
	"roster/internal/stored"
	"roster/internal/testenv"
	"roster/store"
)

// replicatedRig is an instance at --durability replica, on a primary with two replicas.
func replicatedRig(t *testing.T) (rig, []*servers.Redis) {
	r := realRig(t)
	host, port, err := net.SplitHostPort(r.server.Addr())
	r.check(err)
	replicas := []*servers.Redis{testenv.Redis(t, "--replicaof", host, port), testenv.Redis(t, "--replicaof", host, port)}
	r.record = store.New(r.redis, true)
	r.awaitOnline(2)
	return r, replicas
}

func (r rig) state() stored.State { return must(r.record.State(r.Context(), stored.Progress{})) }

func (r rig) awaitOnline(replicas int64) {
	r.Helper()
	testenv.Eventually(r.T, "the replicas come or go", func() bool { return r.state().Online == replicas })
}

// sight makes a pass, and returns what the worker would try to seal.
func (r rig) sight() sighting {
	r.check(r.pass())
	return *r.seen.Load()
}

// awaitConfirmation tries again, since a slow replica may miss one wait.
func (r rig) awaitConfirmation(change stored.Position) {
	r.Helper()
	testenv.Eventually(r.T, "the replicas confirm a change", func() bool {
		r.seal(r.Context(), r.sight())
		return r.record.Replicated(r.Context(), change)
	})
}

func (r rig) change(name string) stored.Position {
	r.instanceOn(r.server).register(name)
	return r.last()
}

func TestReplicasConfirmOnlyInASealedEpoch(t *testing.T) {
	r, _ := replicatedRig(t)
	before := r.change("alice")
	if r.record.Replicated(r.Context(), before) {
		t.Error("the replicas confirmed a change before the seal")
	}
	r.awaitConfirmation(before)

	r.check(r.record.Distrust(r.Context(), before.Version.Epoch))
	r.check(r.recover(r.Context()))
	after := r.change("bob")
	if r.record.Replicated(r.Context(), after) {
		t.Error("the seal of one epoch served for the next")
	}
	r.awaitConfirmation(after)
	if r.record.Replicated(r.Context(), before) {
		t.Error("the replicas confirmed a change from before a recovery, which may have dropped it")
	}
}

func TestEveryReplicaMustConfirm(t *testing.T) {
	r, replicas := replicatedRig(t)
	r.awaitConfirmation(r.change("alice"))

	replicas[0].Pause()
	if r.record.Replicated(r.Context(), r.change("bob")) {
		t.Error("a change was confirmed that a silent replica lacks")
	}
	replicas[0].Kill()
	r.awaitOnline(1)
	change := r.change("carol")
	if r.record.Replicated(r.Context(), change) {
		t.Error("a change was confirmed that an absent replica lacks")
	}

	r.record.ExpectReplicas(1)
	r.awaitConfirmation(change)
}

func TestEpochIsNotSealedWhileAReplicaIsSilent(t *testing.T) {
	r, replicas := replicatedRig(t)
	seen := r.sight()
	replicas[0].Pause()
	r.seal(r.Context(), seen)
	if r.state().Sealed {
		t.Error("an epoch was sealed that a replica has not confirmed")
	}
}

func TestEpochThatTheBackupHasLeftIsNotSealed(t *testing.T) {
	r, _ := replicatedRig(t)
	testenv.Eventually(t, "both replicas answer a wait", func() bool {
		pipe := r.redis.Pipeline()
		pipe.Publish(t.Context(), "test", "in sync?")
		wait := pipe.Do(t.Context(), "WAIT", 2, 100)
		_, err := pipe.Exec(t.Context())
		return err == nil && wait.Val() == int64(2)
	})
	seen := r.sight()
	r.instanceOn(testenv.Redis(t)).restore()
	r.seal(r.Context(), seen)
	if r.state().Sealed {
		t.Error("an epoch was sealed after another server had begun a later one")
	}
}

func TestBackupRemembersAReplicaThatRedisForgets(t *testing.T) {
	r, replicas := replicatedRig(t)
	r.awaitConfirmation(r.change("alice"))
	replicas[0].Kill()
	r.awaitOnline(1)
	r.flush()
	r.restore()
	if state := r.state(); state.Sealed || state.Needed != 2 {
		t.Errorf("after a flush, sealed is %t and %d replicas are needed; want false and 2", state.Sealed, state.Needed)
	}
}
