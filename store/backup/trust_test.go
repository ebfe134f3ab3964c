package backup

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"roster/internal/stored"
	"roster/internal/testenv"
	"roster/models"
	"roster/store"
)

func (r rig) wantPassToRefuse() {
	r.Helper()
	if err := r.pass(); !errors.Is(err, store.ErrNotReady) {
		r.Fatalf("the pass accepted this Redis, or failed for another reason: %v", err)
	}
	r.wantUnready()
}

func TestRollbackIsNoticedThoughTheVersionsMatch(t *testing.T) {
	r := realRig(t)
	before := r.snapshot()
	ann := r.register("ann")
	r.settle()
	r.rollBack(before)
	if stranger := r.registerWith("ann", "stranger@example.com"); stranger.Version != ann.Version {
		t.Fatalf("the versions are %s and %s", ann.Version, stranger.Version)
	}

	if err := r.AwaitChanges(t.Context(), r.last()); err == nil {
		t.Error("the second owner was acknowledged")
	}
	r.wantUnready()
	r.restore()
	r.wantExactly(ann)
}

func TestKeysFromAfterADumpDoNotOutliveIt(t *testing.T) {
	r := realRig(t)
	ann := r.register("ann")
	r.settle()
	state, claims := r.redis.Dump(t.Context(), stored.StateKey).Val(), r.redis.Dump(t.Context(), stored.ClaimsKey).Val()
	bob := r.register("bob")
	r.settle()
	r.register("never-copied")
	r.check(errors.Join(r.redis.RestoreReplace(t.Context(), stored.StateKey, 0, state).Err(),
		r.redis.RestoreReplace(t.Context(), stored.ClaimsKey, 0, claims).Err(), r.redis.Del(t.Context(), stored.ChangesKey).Err()))

	r.wantPassToRefuse()
	r.restore()
	r.wantExactly(ann, bob)
}

func TestStateThatIsOlderThanTheStreamIsRefused(t *testing.T) {
	for name, backupIsBehind := range map[string]bool{"alone": false, "with an old MySQL": true} {
		t.Run(name, func(t *testing.T) {
			r := realRig(t)
			before := r.dump()
			ann := r.register("ann")
			r.settle()
			state := r.redis.Dump(t.Context(), stored.StateKey).Val()
			ann = r.changeEmail(ann, "new@example.com") // the count of claims stays right
			r.check(r.redis.RestoreReplace(t.Context(), stored.StateKey, 0, state).Err())
			if backupIsBehind {
				r.loadDump(before)
			}

			r.wantPassToRefuse()
			r.restore()
			r.wantExactly(ann)
		})
	}
}

func TestChangeDeletedFromTheStreamStillReachesTheBackup(t *testing.T) {
	onEachStack(t, func(r rig) {
		ann, bob, cy := r.register("ann"), r.register("bob"), r.register("cy")
		r.check(r.redis.XDel(r.Context(), stored.ChangesKey, bob.Version.String()).Err())

		r.check(r.Await(r.Context(), cy.Version))
		r.wantExactly(ann, bob, cy)
	})
}

func TestPrimaryThatWasAReplicaMeanwhileIsNotTrusted(t *testing.T) {
	r := realRig(t)
	ann := r.register("ann")
	lagging := r.copyOfRedis()
	bob := r.register("bob")
	r.settle()

	host, port, err := net.SplitHostPort(lagging.server.Addr())
	r.check(err)
	r.check(r.redis.Do(t.Context(), "REPLICAOF", host, port).Err())
	testenv.Eventually(t, "the old primary has the lagging server's data", func() bool {
		return strings.Contains(r.redis.Info(t.Context(), "replication").Val(), "master_link_status:up")
	})
	r.check(r.redis.Do(t.Context(), "REPLICAOF", "NO", "ONE").Err())

	r.wantUnready()
	r.restore()
	r.wantExactly(ann, bob)
}

func TestReplacedPrimaryIsRefusedWithoutAWrite(t *testing.T) {
	for name, look := range map[string]func(rig) error{
		"by a pass":  rig.pass,
		"at a start": func(r rig) error { return r.Prepare(r.Context()) },
	} {
		t.Run(name, func(t *testing.T) {
			old := realRig(t)
			old.register("ann")
			old.settle()
			old.copyOfRedis().restore()
			old.check(old.redis.ConfigSet(t.Context(), "min-replicas-to-write", "1").Err())

			_ = look(old)
			old.wantUnready()
		})
	}
}

func TestTwoServersWithOneEpochAreToldApart(t *testing.T) {
	r := realRig(t)
	r.register("ann")
	r.settle()
	before := r.dump()
	first, second := r.copyOfRedis(), r.copyOfRedis()
	first.restore()
	r.loadDump(before)
	second.restore()

	first.wantPassToRefuse()
}

func TestNewEpochIsAboveOneThatWasRefused(t *testing.T) {
	r := realRig(t)
	r.record.Refuse(stored.State{Epoch: 9})
	r.check(r.recover(t.Context()))
	r.check(r.record.Ready(t.Context()))
}

func TestAnotherInstancesProgressIsNoMismatch(t *testing.T) {
	for name, step := range map[string]func(rig) error{"pass": rig.pass, "Settle": func(r rig) error {
		_, err := r.passInTurn(r.Context(), duties{}, func(sighting) bool { return false })
		return err
	}} {
		t.Run(name, func(t *testing.T) {
			r := realRig(t)
			slow := r.pausedBeforeScript(func() {
				r.register("ann")
				r.settle()
			})
			r.check(step(slow))
			r.check(slow.record.Ready(t.Context()))
			if c := r.marks(); c.RefillFrom != (stored.Position{}) {
				t.Errorf("a refill was opened: %+v", c)
			}
		})
	}
}

func TestRecoveryWaitsWhileAnotherServerHoldsTheBackup(t *testing.T) {
	holder := realRig(t)
	holder.register("ann")
	holder.settle()
	rival := holder.copyOfRedis()
	rival.lapse = time.Hour
	epoch := holder.marks().Epoch

	ctx, cancel := context.WithTimeout(t.Context(), 5*pollEvery)
	defer cancel()
	if err := rival.Restore(ctx); err == nil || holder.marks().Epoch != epoch {
		t.Fatalf("the backup changed hands: %v", err)
	}
	rival.lapse = pollEvery
	rival.restore()
	holder.wantPassToRefuse()
}

func TestReplacedPrimaryWaitsLongerToTakeTheBackupBack(t *testing.T) {
	old := realRig(t)
	old.copyOfRedis().restore()
	old.wantPassToRefuse()
	held := old.marks()
	old.lapse = time.Hour

	old.heartbeat.last, old.heartbeat.since = held.beat(), time.Now().Add(-2*old.lapse)
	ctx, cancel := context.WithTimeout(t.Context(), 5*pollEvery)
	defer cancel()
	if err := old.recover(ctx); err == nil || old.marks().Epoch != held.Epoch {
		t.Fatalf("the backup changed hands: %v", err)
	}
	old.heartbeat.last, old.heartbeat.since = held.beat(), time.Now().Add(-comebackFactor*old.lapse)
	old.restore()
}

func TestSilenceOfAReadOnlyMySQLDoesNotCount(t *testing.T) {
	old := realRig(t)
	old.copyOfRedis().restore()
	old.wantPassToRefuse()
	old.lapse = time.Hour
	old.heartbeat.last, old.heartbeat.since = old.marks().beat(), time.Now().Add(-old.lapse)

	must(old.db.DB()).SetMaxOpenConns(1)
	old.check(old.db.Exec("SET SESSION TRANSACTION READ ONLY").Error)
	r := &recovery{Backup: old.Backup, redis: must(old.record.BeginRecovery(t.Context(), lease))}
	found, _ := r.redis.Found()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if _, err := r.awaitLapse(ctx, found); !strings.Contains(fmt.Sprint(err), "READ ONLY") || !old.heartbeat.since.IsZero() {
		t.Errorf("got %v, and silence since %v", err, old.heartbeat.since)
	}
}

func TestHeartbeatThatComesBackStopsATakeover(t *testing.T) {
	holder := realRig(t)
	rival := holder.copyOfRedis()
	epoch := holder.marks().Epoch
	// The row is locked, so the rival sees the old count, and then waits for the new one.
	beat := holder.db.Begin()
	holder.check(beat.Exec("UPDATE control SET heartbeat = heartbeat + 1").Error)
	result := make(chan error)
	go func() { result <- rival.recover(t.Context()) }()
	testenv.Eventually(t, "the rival waits for the row", func() bool {
		var waiting int
		holder.check(holder.db.Raw("SELECT COUNT(*) FROM information_schema.processlist WHERE db = DATABASE() AND info LIKE 'SELECT * FROM%FOR UPDATE'").Scan(&waiting).Error)
		return waiting > 0
	})
	holder.check(beat.Commit().Error)

	if err := <-result; !errors.Is(err, errHeldElsewhere) || holder.marks().Epoch != epoch {
		t.Errorf("got %v", err)
	}
}

func TestHeartbeatIsRenewedOnlyWhileRedisTakesWrites(t *testing.T) {
	r := realRig(t)
	renewed := func() bool {
		before := r.marks()
		r.heartbeat.last, r.heartbeat.since = before.beat(), time.Now().Add(-beatEvery)
		r.check(r.pass())
		return r.marks().Heartbeat > before.Heartbeat
	}
	if !renewed() {
		t.Error("an idle pass let the heartbeat lapse")
	}
	r.register("ann")
	r.check(r.redis.ConfigSet(t.Context(), "min-replicas-to-write", "1").Err())
	if renewed() || r.marks().applied() != r.last() {
		t.Error("a server that refuses writes keeps its successor waiting, or its backlog was left")
	}
}

func TestLongRecoveryRenewsTheHeartbeat(t *testing.T) {
	r := realRig(t)
	r.flush()
	const afterTheEpoch = 3
	_, err := r.recoverWith(afterTheEpoch, func() error {
		before := r.marks().Heartbeat
		testenv.Eventually(t, "the heartbeat moves", func() bool { return r.marks().Heartbeat > before })
		return nil
	})
	r.check(err)
}

func TestBacklogOutlivesTheStateKey(t *testing.T) {
	onEachStack(t, func(r rig) {
		ann := r.register("ann")
		r.settle()
		bob := r.register("bob")
		r.check(r.redis.Del(r.Context(), stored.StateKey).Err())
		r.restore()
		r.wantExactly(ann, bob)
	})
}

func TestAccountsOutliveTheStateKeyAndMySQL(t *testing.T) {
	onEachStack(t, func(r rig) {
		ann := r.register("ann")
		r.settle()
		r.dropDatabase()
		r.check(r.redis.Del(r.Context(), stored.StateKey).Err())
		r.restore()
		r.wantExactly(ann)
	})
}

func TestRecoveryDoesNotFinishOnAnotherMySQL(t *testing.T) {
	r := realRig(t)
	ann := r.register("ann")
	r.settle()
	old := r.dump()
	r.load(r.snapshot())
	const lastLookAtRedis = 4
	if _, err := r.recoverWith(lastLookAtRedis, func() error { r.loadDump(old); return nil }); !errors.Is(err, errMoved) {
		t.Errorf("got %v", err)
	}
	r.restore()
	r.wantExactly(ann)
}

func TestRebuildReadsNoPageFromAnotherMySQL(t *testing.T) {
	r := realRig(t)
	want := r.registerMany()
	r.settle()
	r.flush()
	rebuild := recovery{Backup: r.Backup, redis: must(r.record.BeginRecovery(t.Context(), 0))}
	r.check(rebuild.startEpoch(t.Context()))
	// The right MySQL may be back by the time of the last check.
	right := r.dump()
	r.loadDump(emptyDump)
	if err := rebuild.rebuild(t.Context()); !errors.Is(err, errMoved) {
		t.Errorf("got %v", err)
	}
	r.loadDump(right)
	r.restore()
	r.wantExactly(want...)
}

func TestOnlyAChangesOwnEventAcknowledgesIt(t *testing.T) {
	r := realRig(t)
	before := r.snapshot()
	r.register("lost")
	lost := r.last()
	r.rollBack(before)
	r.register("later")
	r.settle()

	err := r.AwaitChanges(t.Context(), r.last(), lost)
	if known, ok := errors.AsType[*models.Error](err); !ok || !known.MayHaveLanded || !strings.Contains(err.Error(), "lost data") {
		t.Errorf("got %v", err)
	}
}
