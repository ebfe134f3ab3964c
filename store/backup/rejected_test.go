package backup

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"roster/internal/stored"
	"roster/models"
)

// blocked has the backup stop at bob's row, with ann before it and cy after it.
func blocked(t *testing.T, rule string) (r rig, ann, bob, cy models.Account) {
	r = realRig(t)
	r.check(r.db.Exec(rule).Error)
	ann, bob, cy = r.register("ann"), r.registerWith("bob", "rejected-by-the-table@example.com"), r.register("cy")
	err := r.pass()
	status := must(r.Status(t.Context()))
	if !strings.Contains(fmt.Sprint(err), `"bob"`) || status.BlockedBy != "bob" || r.marks().applied().Version != ann.Version {
		t.Fatalf("got %v, %+v and %+v", err, status, r.marks())
	}
	return r, ann, bob, cy
}

const shortEmails = "ALTER TABLE accounts MODIFY email VARCHAR(20) NOT NULL"

func TestRejectedRowIsFreed(t *testing.T) {
	for rule, statement := range map[string]string{
		"a short column": shortEmails,
		"a check":        "ALTER TABLE accounts ADD CHECK (email NOT LIKE 'rejected%')",
		"on the events":  "ALTER TABLE events ADD CHECK (data NOT LIKE '%\"email\":\"rejected%')",
	} {
		t.Run(rule+", by a change", func(t *testing.T) {
			r, ann, bob, cy := blocked(t, statement)
			r.wantExactly(ann, r.changeEmail(bob, "bob@example.com"), cy)
			if status := must(r.Status(t.Context())); status != (stored.BackupStatus{}) {
				t.Errorf("the status is still %+v", status)
			}
		})
		t.Run(rule+", by a deletion", func(t *testing.T) {
			r, ann, bob, cy := blocked(t, statement)
			r.remove(bob)
			r.wantExactly(ann, cy)
		})
	}
}

func TestRejectedRowOutlivesTheStateKey(t *testing.T) {
	r, ann, bob, cy := blocked(t, shortEmails)
	r.check(r.redis.Del(t.Context(), stored.StateKey).Err())
	if _, isBlocked := errors.AsType[blockage](r.Restore(t.Context())); !isBlocked {
		t.Error("the restore did not name the row")
	}
	r.wantExactly(ann, r.changeEmail(bob, "bob@example.com"), cy)
}

func TestRejectedRowInARefillHoldsUpNoChange(t *testing.T) {
	r := realRig(t)
	bob := r.registerWith("bob", "rejected-by-the-table@example.com")
	r.settle()
	r.loadDump(emptyDump)
	r.check(r.db.Exec(shortEmails).Error)
	if err := r.Restore(t.Context()); !strings.Contains(fmt.Sprint(err), `"bob"`) {
		t.Errorf("got %v", err)
	}

	ann := r.register("ann")
	r.check(r.AwaitChanges(t.Context(), r.last()))
	r.remove(bob)
	r.wantExactly(ann)
}

func TestReasonOfARejectionQuotesNoValue(t *testing.T) {
	r := realRig(t)
	r.check(r.db.Exec("ALTER TABLE accounts MODIFY password_hash INT NOT NULL").Error)
	r.register("bob")
	if err := fmt.Sprint(r.pass()); !strings.Contains(err, "password_hash") || strings.Contains(err, "hash of bob") {
		t.Errorf("got %s", err)
	}
}
