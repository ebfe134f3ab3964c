package backup

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"roster/internal/stored"
	"roster/models"
)

// inMidRefill empties MySQL, and stops after the refill's first page.
func (r rig) inMidRefill() []models.Account {
	accounts := r.registerMany()
	r.settle()
	r.loadDump(emptyDump)
	r.check(r.pass())
	r.check(r.pass())
	if c := r.marks(); c.RefillPhase != copying || c.RefillCursor == firstCursor {
		r.Fatalf("the refill is not under way: %+v", c)
	}
	return accounts
}

func TestRefillRunsBesideTraffic(t *testing.T) {
	r := realRig(t)
	log := r.captureLog()
	want := r.inMidRefill()
	epoch := r.marks().Epoch

	for i := range want[:20] {
		want[i] = r.changeEmail(want[i], "new-"+want[i].Email)
		r.remove(want[len(want)-1])
		want = want[:len(want)-1]
	}
	want = append(want, r.register("newcomer"))
	r.check(r.AwaitChanges(t.Context(), r.last()))
	r.wantExactly(want...)
	if r.marks().Epoch != epoch || !strings.Contains(log.String(), "level=ERROR") || !strings.Contains(log.String(), "refill finished") {
		t.Errorf("the refill took a recovery, or was silent:\n%s", log)
	}
}

func TestRefillStartsAgainOnAnotherServer(t *testing.T) {
	r := realRig(t)
	want := r.inMidRefill()
	r.load(r.snapshot())
	r.check(r.recover(t.Context()))
	if c := r.marks(); c.RefillCursor != firstCursor {
		t.Errorf("the old server's cursor was kept: %+v", c)
	}
	r.wantExactly(want...)
}

func TestCursorInADumpIsNotUsedOnAnotherServer(t *testing.T) {
	r := realRig(t)
	want := r.inMidRefill()
	early := r.dump()
	r.load(r.snapshot())
	r.check(r.recover(t.Context()))
	r.loadDump(early)
	r.restore()
	r.wantExactly(want...)
}

func TestSettleEndsWhenLostClaimsStopARefill(t *testing.T) {
	r := realRig(t)
	r.inMidRefill()
	r.check(r.redis.Del(t.Context(), stored.ClaimsKey).Err())
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := r.Settle(ctx); !errors.Is(err, stored.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

func TestMySQLGoesBackInMidRefill(t *testing.T) {
	r := realRig(t)
	want := r.inMidRefill()
	early := r.dump()
	want[0] = r.changeEmail(want[0], "new@example.com")
	r.settle()
	r.loadDump(early)
	r.restore()
	r.wantExactly(want...)
}

// withPageAheadOfStream copies a refill's only page while the stream has a change that it leaves there.
func (r rig) withPageAheadOfStream(change func()) {
	r.loadDump(emptyDump)
	r.check(r.pass())
	change()
	c := r.marks()
	progress := c.progress()
	progress.RefillCursor = c.RefillCursor
	backlog := must(r.record.Backlog(r.Context(), progress, batchSize))
	backlog.Entries = nil // as if the batch had been full
	r.check(c.saveBacklog(r.Context(), r.db, backlog, r.record.AsIs()))
	r.check(r.db.Save(&c).Error)
}

func TestRefillStaysOpenUntilTheStreamHasCaughtUp(t *testing.T) {
	r := realRig(t)
	ann := r.register("ann")
	r.settle()
	var bob models.Account
	r.withPageAheadOfStream(func() { bob = r.register("bob") })
	if phase := r.marks().RefillPhase; phase != closing {
		t.Errorf("the phase is %q", phase)
	}
	r.wantExactly(ann, bob)
}

func TestRedisMustKeepWhatARefillHasCopied(t *testing.T) {
	r := realRig(t)
	ann := r.register("ann")
	r.settle()
	before := r.snapshot()
	var bob models.Account
	r.withPageAheadOfStream(func() { bob = r.register("bob") })
	r.rollBack(before)

	r.wantPassToRefuse()
	r.restore()
	r.wantExactly(ann, bob)
}

func TestRebuildFromHalfARefillIsNotMistakenForTheWhole(t *testing.T) {
	r := realRig(t)
	r.inMidRefill()
	whole, position := r.snapshot(), r.last()
	r.flush()
	r.restore()
	if r.last() == position || r.marks().applied() == position {
		t.Fatal("a part of the accounts has the position of them all")
	}

	// The backup is now a copy of the part, and a Redis that has them all must not pass for that.
	r.load(whole)
	r.restore()
	if found := r.verify(nil); len(found) > 0 {
		t.Errorf("the stores differ, such as in %+v", found[0])
	}
}

func TestRowsOfAnOpenRefillAllowNoCatchUp(t *testing.T) {
	r := realRig(t)
	want := append(r.inMidRefill(), r.register("ann"))
	old := r.snapshot()
	bob := r.register("bob")
	r.check(r.Await(t.Context(), bob.Version))
	position := r.last()

	r.load(old)
	r.restore()
	if r.last() == position {
		t.Error("rows that are of no one moment were given the position of one")
	}
	r.wantExactly(append(want, bob)...)
}

func TestEventsFromBeforeARefillAllowNoCatchUp(t *testing.T) {
	r := realRig(t)
	ann := r.register("ann")
	r.settle()
	fork, forkRows := r.snapshot(), r.dump()
	r.changeEmail(ann, "dead-branch@example.com")
	r.settle()
	deadBranch, deadRows := r.snapshot(), r.dump()

	r.load(fork)
	r.loadDump(forkRows)
	r.restore()
	bob := r.register("bob")
	r.settle()
	r.loadDump(deadRows)
	r.restore()

	r.load(deadBranch)
	r.restore()
	r.wantExactly(ann, bob)
}

func TestCatchUpTakesEveryTombstoneOfOneVersion(t *testing.T) {
	r := realRig(t)
	many, ann := r.registerMany(), r.register("ann")
	r.settle()
	old := r.snapshot()
	for _, account := range many {
		r.remove(account)
	}
	r.settle()
	// A refill gives its tombstones one version.
	r.check(r.db.Exec("UPDATE accounts SET username_key = '', version_counter = ? WHERE deleted", r.last().Version.Counter).Error)

	log := r.captureLog()
	r.load(old)
	r.restore()
	r.wantExactly(ann)
	if !strings.Contains(log.String(), "catch up") {
		t.Errorf("the log is\n%s", log)
	}
}

func TestRefillKeepsTheRowOfAnAccountThatRedisLost(t *testing.T) {
	onEachStack(t, func(r rig) {
		ann := r.register("ann")
		r.settle()
		old := r.dump()
		bob := r.register("bob")
		r.settle()
		r.loadDump(old)
		r.check(r.redis.Del(r.Context(), stored.AccountPrefix+"ann").Err())
		r.restore()

		r.runWorker()
		r.awaitAccount(ann)
		r.wantExactly(ann, bob)
	})
}
