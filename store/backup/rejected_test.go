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

func TestDeletionBehindARejectedRowOutlivesTheClaims(t *testing.T) {
	r, ann, bob, cy := blocked(t, shortEmails)
	r.remove(ann)
	dan := r.registerWith("dan", ann.Email)
	r.check(r.redis.Del(t.Context(), stored.ClaimsKey).Err())
	_ = r.Restore(t.Context()) // it recovers, and then meets the row again
	r.wantExactly(r.changeEmail(bob, "bob@example.com"), cy, dan)
}

func TestManyRejectedRowsAreFreedInShortPasses(t *testing.T) {
	r := realRig(t)
	r.check(r.db.Exec("ALTER TABLE accounts ADD CHECK (email NOT LIKE 'rejected%')").Error)
	var accounts []models.Account
	for i := range mostOneByOne + 5 {
		accounts = append(accounts, r.registerWith(fmt.Sprint("user", i), fmt.Sprint("rejected", i, "@example.com")))
	}
	for _, account := range accounts {
		r.remove(account)
	}
	r.check(r.pass())
	if applied := r.marks().applied().Version; applied != accounts[mostOneByOne-1].Version {
		t.Errorf("the first pass ended at %v", applied)
	}
	r.wantExactly()
}

func TestFreedRowTakesNoEmailThatAnotherRowStillHas(t *testing.T) {
	r, ann, bob, cy := blocked(t, shortEmails)
	dan := r.registerWith("dan", "also-rejected-by-the-table@example.com")
	movedAnn := r.changeEmail(ann, "new@example.com")
	bob = r.changeEmail(bob, ann.Email)
	_ = r.pass() // it stops at dan's row
	var owners []string
	r.check(r.db.Model(&row{}).Where("email_key = ?", ann.Email).Pluck("username_key", &owners).Error)
	if len(owners) != 1 || r.marks().BlockedBy != "dan" {
		t.Errorf("%v have the email, and the marks are %+v", owners, r.marks())
	}
	r.remove(dan)
	r.wantExactly(movedAnn, bob, cy)
}

func TestReasonOfARejectionQuotesNoValue(t *testing.T) {
	for rule, want := range map[string]string{
		"ALTER TABLE accounts MODIFY password_hash INT NOT NULL":                                           "password_hash",
		"CREATE TRIGGER sums BEFORE INSERT ON accounts FOR EACH ROW SET NEW.stamp = NEW.password_hash + 1": "incorrect",
	} {
		r := realRig(t)
		r.check(r.db.Exec(rule).Error)
		r.register("bob")
		if err := fmt.Sprint(r.pass()); !strings.Contains(err, want) || strings.Contains(err, "hash of bob") {
			t.Errorf("got %s", err)
		}
	}
}
