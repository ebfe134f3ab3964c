package backup

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"roster/internal/stored"
	"roster/internal/testenv"
	"roster/models"
	"roster/store"
)

func TestWriteBehindCopiesEveryKindOfChange(t *testing.T) {
	onEachStack(t, func(r rig) {
		// A collation that merged these two would lose one.
		plain, accented := r.register("jose"), r.register("josé")
		plain = r.changeEmail(plain, "𠮷@example.com")
		gone := r.register("gone")
		r.check(r.db.Exec("INSERT INTO profiles VALUES (?, 'Gone', '', '')", gone.ID).Error)
		r.remove(gone)
		r.wantExactly(plain, accented)

		var tombstone row
		var profiles int64
		r.check(errors.Join(r.db.Take(&tombstone, "id = ?", gone.ID).Error, r.db.Table("profiles").Count(&profiles).Error))
		if !tombstone.Deleted || tombstone.Email+tombstone.EmailKey+tombstone.PasswordHash != "" || profiles != 0 {
			r.Errorf("a deletion left %+v and %d profiles", tombstone, profiles)
		}
		if marks := must(r.record.Marks(r.Context())); marks.Backlog != 0 || marks.Trimmed != marks.Last {
			r.Errorf("the stream was not trimmed: %+v", marks)
		}
	})
}

func TestFlushedRedisIsRebuilt(t *testing.T) {
	onEachStack(t, func(r rig) {
		ann, gone := r.register("ann"), r.register("bob")
		r.remove(gone)
		bob := r.register("bob")
		r.settle()
		before := r.dump().rows

		r.flush()
		r.wantUnready()
		r.restore()
		r.wantExactly(ann, bob)
		if after := r.dump().rows; len(after) != len(before) {
			r.Errorf("the backup had %d rows, and has %d", len(before), len(after))
		}
		gone.UsernameKey, gone.EmailKey = "back", "back@example.com"
		if obstacles, _, err := r.record.Import(r.Context(), []models.Account{gone}, true); err != nil || !obstacles[0].IDUsed {
			r.Errorf("a deleted account's id is free again: %v", err)
		}
	})
}

// rolledBack leaves Redis on a snapshot that predates every awkward kind of change.
func (r rig) rolledBack() (survivors []models.Account) {
	ann, deleted, replaced := r.register("ann"), r.register("deleted"), r.register("replaced")
	r.settle()
	old := r.snapshot()
	ann = r.changeEmail(ann, "second@example.com")
	heir := r.registerWith("heir", "ann@example.com")
	ann = r.changeEmail(ann, "third@example.com") // so ann's row comes back after heir's
	r.remove(deleted)
	r.remove(replaced)
	survivors = []models.Account{ann, heir, r.registerWith("replaced", "deleted@example.com")}
	r.settle()
	r.load(old)
	return survivors
}

func TestOldSnapshotIsCaughtUp(t *testing.T) {
	r := realRig(t)
	want := r.rolledBack()
	r.wantUnready()
	r.restore()
	r.wantExactly(want...)
}

func TestRestartKeepsWhatTheBackupLacks(t *testing.T) {
	r := realRig(t)
	ann := r.register("ann")
	r.settle()
	bob := r.register("bob")
	r.load(r.snapshot())
	r.restore()
	r.wantExactly(ann, bob)
}

func TestNewMySQLIsRefilledByTheWorker(t *testing.T) {
	onEachStack(t, func(r rig) {
		ann := r.register("ann")
		r.settle()
		r.dropDatabase()

		ctx, stop := context.WithCancel(r.Context())
		var worker sync.WaitGroup
		worker.Go(func() { r.Backup.Run(ctx) })
		testenv.Eventually(r.T, "the refill", func() bool { return r.Recoveries() == 2 })
		stop()
		worker.Wait()
		r.wantExactly(ann)
	})
}

func TestWriteLostBeforeItsBackupIsNotAcknowledged(t *testing.T) {
	onEachStack(t, func(r rig) {
		lost := r.register("lost")
		r.flush()
		r.restore()
		later := r.register("later")
		r.check(r.Await(r.Context(), later.Version))

		err := r.Await(r.Context(), lost.Version)
		if known, ok := errors.AsType[*models.Error](err); !ok || !known.MayHaveLanded {
			r.Fatalf("got %v", err)
		}
		r.wantExactly(later)
	})
}

func TestWorkerThatWakesAfterAFailoverWritesNothing(t *testing.T) {
	r := realRig(t)
	replica := r.snapshot()
	r.register("ann")
	var second models.Account
	late := r.pausedAfterScript(1, func() {
		r.load(replica)
		r.restore()
		second = r.registerWith("ann", "second@example.com")
	})
	r.check(late.pass())
	r.check(late.record.Ready(t.Context())) // the late worker must not cause another recovery
	r.wantExactly(second)
}

// losses sets up each kind of recovery, and returns what it must end with.
var losses = map[string]func(r rig) []models.Account{
	"catch up": rig.rolledBack,
	"rebuild": func(r rig) []models.Account {
		ann := r.register("ann")
		r.settle()
		r.register("lost")
		deadBranch := r.snapshot()
		r.flush()
		r.restore()
		want := []models.Account{ann, r.registerWith("bob", "lost@example.com")}
		r.settle()
		r.load(deadBranch)
		return want
	},
	"refill": func(r rig) []models.Account {
		ann, deleted := r.register("ann"), r.register("deleted")
		r.settle()
		old := r.dump()
		r.remove(deleted)
		want := []models.Account{r.changeEmail(ann, "new@example.com"), r.register("deleted")}
		r.settle()
		r.loadDump(old)
		r.load(r.snapshot())
		return want
	},
	"follow": func(r rig) []models.Account {
		want := []models.Account{r.register("ann")}
		r.load(r.snapshot())
		return want
	},
	// Each store has lost something that only the other has.
	"merge": func(r rig) []models.Account {
		evicted, changed, deleted := r.register("evicted"), r.register("changed"), r.register("deleted")
		r.settle()
		old := r.dump()
		want := []models.Account{evicted, r.changeEmail(changed, "new@example.com"), r.register("only-in-redis")}
		r.settle()
		r.remove(deleted)
		r.loadDump(old)
		r.check(r.redis.Del(r.Context(), stored.ClaimsKey, stored.AccountPrefix+"evicted").Err())
		r.load(r.snapshot())
		return want
	},
}

// atEveryStep runs a fault before each step of one kind of recovery in turn.
func atEveryStep(t *testing.T, method string, fault func(r rig) error) {
	r := realRig(t)
	for step := int64(1); ; step++ {
		want := losses[method](r)
		r.wantUnready()
		log := r.captureLog()
		struck, _ := r.recoverWith(step, func() error { return fault(r) })
		t.Logf("after a fault before step %d", step)
		r.restore()
		r.wantExactly(want...)
		if !struck {
			if !strings.Contains(log.String(), "method="+method) && !strings.Contains(log.String(), "method="+strconv.Quote(method)) {
				t.Fatalf("the method was not to %s:\n%s", method, log)
			}
			if step < 4 {
				t.Fatalf("only %d steps were seen", step-1)
			}
			return
		}
		r.flush()
		r.loadDump(emptyDump)
		r.restore()
	}
}

func TestInterruptedRecoveryIsRunAgain(t *testing.T) {
	for method := range losses {
		t.Run(method, func(t *testing.T) {
			atEveryStep(t, method, func(rig) error { return errors.New("the instance died") })
		})
	}
}

func TestFlushInMidRecoveryEndsIt(t *testing.T) {
	for _, method := range []string{"catch up", "rebuild"} {
		t.Run(method, func(t *testing.T) {
			atEveryStep(t, method, func(r rig) error { r.flush(); return nil })
		})
	}
}

func TestRestartInMidRecoveryLosesNothing(t *testing.T) {
	for _, method := range []string{"refill", "merge"} {
		t.Run(method, func(t *testing.T) {
			atEveryStep(t, method, func(r rig) error { r.load(r.snapshot()); return nil })
		})
	}
}

func TestRebuildFromABrokenMySQLDoesNotFinish(t *testing.T) {
	for name, fault := range map[string]func(rig){
		"replaced":   func(r rig) { r.loadDump(emptyDump) },
		"unreadable": func(r rig) { r.check(r.db.Exec("DROP TABLE accounts").Error) },
	} {
		t.Run(name, func(t *testing.T) {
			r := realRig(t)
			r.register("ann")
			r.settle()
			r.flush()
			const clearing = 5
			if struck, err := r.recoverWith(clearing, func() error { fault(r); return nil }); !struck || err == nil {
				t.Error("the rebuild finished with no accounts")
			}
			r.wantUnready()
		})
	}
}

// inMidRebuild flushes Redis, and ends the rebuild after its first page.
func (r rig) inMidRebuild() []models.Account {
	accounts := r.registerMany()
	r.settle()
	r.flush()
	restored := func() int64 { return must(r.record.Marks(r.Context())).Accounts }
	died := func() error {
		if restored() == 0 {
			return nil
		}
		return errors.New("the instance died")
	}
	if _, err := r.recoverWith(everyStep, died); err == nil {
		r.Fatal("the recovery was not interrupted")
	}
	if count := restored(); count != pageSize {
		r.Fatalf("%d accounts are back; want one page", count)
	}
	return accounts
}

func TestRecoveryInterruptedAfterSomeRows(t *testing.T) {
	r := realRig(t)
	want := r.inMidRebuild()
	r.wantUnready()
	r.restore()
	r.wantExactly(want...)
}

func TestPartOfARebuildDoesNotPassForANewRecord(t *testing.T) {
	r := realRig(t)
	r.inMidRebuild()
	r.loadDump(emptyDump)
	r.restore()
	r.settle()
	if found := r.verify(nil); len(found) > 0 {
		t.Errorf("the stores differ, such as in %+v", found[0])
	}
}

func TestOvertakenRecoveryLeavesTheEpochAlone(t *testing.T) {
	onEachStack(t, func(r rig) {
		ann := r.register("ann")
		r.settle()
		r.flush()
		slow := must(r.record.BeginRecovery(r.Context(), 0))
		r.restore()
		bob := r.register("bob")

		if err := (&recovery{Backup: r.Backup, redis: slow}).startEpoch(r.Context()); err == nil {
			r.Fatal("an overtaken recovery changed Redis")
		}
		r.wantExactly(ann, bob, r.register("cy"))
	})
}

func TestOvertakenRecoveryCannotRenameTheInstallation(t *testing.T) {
	onEachStack(t, func(r rig) {
		ann := r.register("ann")
		r.settle()
		r.flush()
		slow := must(r.record.BeginRecovery(r.Context(), 0))
		r.restore()
		r.dropDatabase()
		r.check(r.Prepare(r.Context()))

		if err := (&recovery{Backup: r.Backup, redis: slow}).startEpoch(r.Context()); err == nil {
			r.Fatal("an overtaken recovery changed Redis")
		}
		r.restore()
		r.wantExactly(ann)
	})
}

func TestSnapshotFromMidRecoveryEndsTheOldRecovery(t *testing.T) {
	r := realRig(t)
	ann := r.register("ann")
	r.settle()
	r.flush()

	old := recovery{Backup: r.Backup, redis: must(r.record.BeginRecovery(t.Context(), time.Minute))}
	r.check(old.startEpoch(t.Context()))
	halfway := r.snapshot()
	r.check(old.rebuild(t.Context()))
	r.load(halfway)

	if err := old.finish(t.Context()); err == nil {
		t.Error("the old recovery made an empty Redis ready")
	}
	r.wantUnready()
	r.restore()
	r.wantExactly(ann)
}

func TestDeadBranchIsDropped(t *testing.T) {
	r := realRig(t)
	empty := r.snapshot()
	a := r.registerWith("ann", "a@example.com")
	withA := r.snapshot()

	r.load(empty)
	r.restore()
	r.registerWith("ann", "b@example.com")
	withB := r.snapshot()

	r.load(withA)
	r.restore()
	r.settle()

	r.load(withB)
	r.restore()
	r.wantExactly(a)
}

func TestWriteCannotHideAGapInAnOldDump(t *testing.T) {
	onEachStack(t, func(r rig) {
		ann := r.register("ann")
		r.settle()
		old := r.dump()
		bob := r.register("bob")
		r.settle()

		r.loadDump(old)
		cy := r.register("cy")
		if err := r.Settle(r.Context()); !errors.Is(err, errBehind) {
			r.Errorf("a comparison would go on across the gap: %v", err)
		}
		r.check(r.Await(r.Context(), cy.Version))
		if !r.marks().refilling() {
			r.Error("a write was applied across the gap, and no refill is open")
		}
		r.wantExactly(ann, bob, cy)
	})
}

func TestOneRecoveryRunsAtATime(t *testing.T) {
	onEachStack(t, func(r rig) {
		if must(r.record.BeginRecovery(r.Context(), time.Minute)) != nil {
			r.Fatal("a ready record was recovered")
		}
		r.flush()
		first := must(r.record.BeginRecovery(r.Context(), time.Minute))
		if must(r.record.BeginRecovery(r.Context(), time.Minute)) != nil {
			r.Fatal("a second recovery began during the first one's lease")
		}
		r.check(first.Lease(r.Context(), 0))
		if must(r.record.BeginRecovery(r.Context(), time.Minute)) == nil || first.PutBack(r.Context(), []store.Change{}) == nil {
			r.Fatal("a recovery whose lease had ended was not replaced")
		}
	})
}

func TestForeignAndNewerStoresAreRefusedUntouched(t *testing.T) {
	for name, test := range map[string]struct {
		change func(r rig) error
		want   string
	}{
		"newer SQL":   {func(r rig) error { return r.db.Exec("UPDATE control SET format = 3").Error }, "format 3"},
		"newer Redis": {func(r rig) error { return r.redis.HSet(r.Context(), "{roster}:state", "format", 3).Err() }, "format 3"},
		"foreign":     {func(r rig) error { return r.db.Exec("UPDATE control SET installation = 'other'").Error }, "different installations"},
	} {
		t.Run(name, func(t *testing.T) {
			onEachStack(t, func(r rig) {
				r.register("ann")
				r.check(test.change(r))
				state := func() string { return fmt.Sprint(r.dump(), r.redis.HGetAll(r.Context(), "{roster}:state").Val()) }
				before := state()
				for _, err := range []error{r.Prepare(r.Context()), r.Restore(r.Context())} {
					if err == nil || !strings.Contains(err.Error(), test.want) {
						r.Errorf("got %v, want %q", err, test.want)
					}
				}
				if after := state(); after != before {
					r.Errorf("%s became %s", before, after)
				}
			})
		})
	}
}
