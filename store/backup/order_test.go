package backup

import (
	"errors"
	"testing"
	"time"

	"roster/locks"
	"roster/models"
)

func TestLateBatchDoesNotUndoALaterOne(t *testing.T) {
	r := realRig(t)
	ann := r.register("ann")
	late := r.pausedAfterScript(1, func() {
		ann = r.changeEmail(ann, "new@example.com")
		r.settle()
	})
	r.check(late.pass())
	if c := r.marks(); c.applied().Version != ann.Version || c.refilling() {
		t.Errorf("the backup went back: %+v", c)
	}
	r.wantExactly(ann)
}

func TestLateTrimAfterARollbackRemovesNothing(t *testing.T) {
	r := realRig(t)
	before := r.snapshot()
	r.register("ann")
	copied := r.last()
	r.rollBack(before)
	r.register("bob") // with the same version

	r.check(r.record.TrimThrough(t.Context(), copied.Version.Epoch, copied))
	if marks := must(r.record.Marks(t.Context())); marks.Backlog != 1 {
		t.Errorf("a change that was never copied left the stream: %+v", marks)
	}
}

func TestLateTrimFromAnEarlierEpochRemovesNothing(t *testing.T) {
	r := realRig(t)
	ann := r.register("ann")
	r.load(r.snapshot())
	r.check(r.recover(t.Context()))

	r.check(r.record.Trim(t.Context(), ann.Version.Epoch, ann.Version))
	if marks := must(r.record.Marks(t.Context())); marks.Backlog != 1 {
		t.Errorf("the change left the stream: %+v", marks)
	}
}

func TestLateStepOfARecoveryIsRefused(t *testing.T) {
	onEachStack(t, func(r rig) {
		r.flush()
		recovery := must(r.record.BeginRecovery(r.Context(), time.Minute))
		delayed := *recovery // its next step is number 1
		r.check(errors.Join(recovery.SetChecked(r.Context(), 1), recovery.SetChecked(r.Context(), 2)))

		if delayed.SetChecked(r.Context(), 1) == nil || must(r.record.Marks(r.Context())).Checked != 2 {
			r.Error("step 1 ran after step 2")
		}
	})
}

func TestRecoveryStepsAllowNoGap(t *testing.T) {
	r := realRig(t)
	r.flush()
	recovery := must(r.record.BeginRecovery(t.Context(), time.Minute))
	before := r.snapshot()
	r.check(recovery.SetChecked(t.Context(), 1))
	r.rollBack(before)

	if recovery.SetChecked(t.Context(), 2) == nil {
		t.Error("step 2 ran although step 1 had been undone")
	}
}

func TestTombstoneThatComesBackLastSparesTheNextOwner(t *testing.T) {
	onEachStack(t, func(r rig) {
		imported := newAccount("ann", "old@example.com")
		imported.ID = "zzz" // a rebuild goes by id
		imported.Version = r.write("ann", func(lock *locks.Lock) (models.Version, error) {
			return r.record.Create(r.Context(), lock, imported, "")
		})
		r.remove(imported)
		ann := r.register("ann")
		r.settle()

		r.flush()
		r.restore()
		r.wantExactly(ann)
	})
}
