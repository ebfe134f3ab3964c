package backup

import (
	"strings"
	"testing"
	"time"

	"gorm.io/gorm"

	"roster/internal/stored"
	"roster/locks"
	"roster/models"
)

// rename gives the old name a hold that has ended, so that a test can use it again at once.
func (r rig) rename(account models.Account, name string) models.Account {
	before := must(r.record.Documents(r.Context(), account.UsernameKey))[0]
	after := *before
	after.Username, after.UsernameKey = strings.ToUpper(name), name
	after.Details.FormerNames = []stored.FormerName{{Name: before.UsernameKey, Until: time.Now().Unix() - 60}}
	r.write(before.UsernameKey, func(former *locks.Lock) (models.Version, error) {
		after.Version = r.write(name, func(lock *locks.Lock) (models.Version, error) {
			commit := stored.Commit{Before: before, After: after, Event: stored.Event{Type: stored.Renamed}}
			_, commit.FormerLock = former.Fence()
			position, err := r.record.Commit(r.Context(), lock, commit)
			return position.Version, err
		})
		return after.Version, nil
	})
	return after.Account
}

func (r rig) revive(account models.Account) models.Account {
	obstacles, position, err := r.record.CommitNew(r.Context(), []stored.Account{{Account: account}}, stored.ImportMode{Revive: true})
	if err != nil || obstacles[0].IDUsed {
		r.Fatalf("the account was not revived: %v", err)
	}
	account.Version = position.Version
	return account
}

// openRefillByHand makes the backup count as not whole.
func (r rig) openRefillByHand() {
	r.check(r.db.Exec("UPDATE control SET refill_phase = 'copying', refill_cursor = '0'").Error)
}

// TestEachRecoveryFollowsRenames puts more than a page of rows between an account that
// takes a name and the one that gave it up, whether they are read by id or by version.
func TestEachRecoveryFollowsRenames(t *testing.T) {
	const stateLost = "merge, the state lost"
	for name, damage := range map[string]func(r rig){
		"catch up":             func(rig) {},
		"catch up, a key lost": func(r rig) { r.check(r.redis.Del(r.Context(), stored.AccountPrefix+"moved").Err()) },
		"rebuild":              rig.flush,
		"merge":                rig.openRefillByHand,
		stateLost: func(r rig) {
			r.openRefillByHand()
			r.check(r.redis.Del(r.Context(), stored.StateKey).Err())
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := realRig(t)
			heir, a, b, moved, gone, revived := r.register("heir"), r.register("aa"), r.register("bb"), r.register("moved"), r.register("gone"), r.register("revived")
			many, donor := r.registerMany(), r.register("donor")
			r.remove(revived)
			r.settle()
			old := r.snapshot()

			a = r.rename(a, "spare")
			b = r.rename(b, "aa")
			a = r.rename(a, "bb")
			moved = r.rename(moved, "elsewhere")
			r.remove(r.rename(gone, "going"))
			donor = r.rename(donor, "donor2")
			heir = r.rename(heir, "donor")
			for i, account := range many {
				many[i] = r.changeEmail(account, "new"+account.Email)
			}
			donor = r.changeEmail(donor, "later@example.com")
			if name != stateLost { // nothing would show that the revival is newer than the deletion
				many = append(many, r.revive(revived))
			}
			r.settle()

			r.load(old)
			damage(r)
			r.restore()
			r.wantExactly(append(many, heir, a, b, moved, donor)...)
			if taken, err := r.record.Taken(r.Context(), "moved"); taken || err != nil {
				r.Errorf("a former name is taken: %t, %v", taken, err)
			}
		})
	}
}

func TestAnAccountUnderTwoKeysKeepsTheNewer(t *testing.T) {
	r := realRig(t)
	var want []models.Account
	for _, name := range []string{"ann", "bob", "cat", "dan", "eve", "fay"} { // a scan has no order
		account := r.register(name)
		old := r.redis.Get(r.Context(), stored.AccountPrefix+name).Val()
		want = append(want, r.rename(account, name+"2"))
		r.check(r.redis.Set(r.Context(), stored.AccountPrefix+name, old, 0).Err())
	}
	if found := r.verify(r.locker); len(found) != len(want) || !strings.Contains(found[0].Problem, "delete the key") {
		r.Errorf("verify found %+v", found)
	}
	r.check(r.redis.Del(r.Context(), stored.ClaimsKey).Err())
	r.restore()
	r.wantExactly(want...)
}

func TestVerifyTakesNoRenameForALoss(t *testing.T) {
	r := realRig(t)
	ann := r.register("ann")
	r.settle()
	renamed := false
	r.check(r.db.Callback().Query().After("gorm:query").Register("rename", func(db *gorm.DB) {
		if db.Statement.Table == "accounts" && !renamed { // between the row's read and the key's
			renamed = true
			ann = r.rename(ann, "anne")
		}
	}))
	if found := r.verify(nil); len(found) > 0 || !renamed {
		r.Errorf("verify found %+v", found)
	}
}

func TestAProgramsDeletionFreesFormerNames(t *testing.T) {
	onEachStack(t, func(r rig) {
		r.remove(r.rename(r.register("ann"), "anne"))
		r.wantExactly()
	})
}

func TestARevivalOutlivesItsDeletion(t *testing.T) {
	r := realRig(t)
	ann := r.register("ann")
	r.remove(ann)
	staff := stored.Account{Account: ann, Details: stored.Details{Admin: true, FormerNames: []stored.FormerName{{Name: "bob", Until: time.Now().Unix() + 60}}}}
	_, _, err := r.record.CommitNew(r.Context(), []stored.Account{staff}, stored.ImportMode{Revive: true})
	r.check(err)
	r.register("bob")
	r.settle() // in one batch
	events := must(r.Feed(r.Context(), stored.FeedQuery{AccountID: ann.ID, Limit: 10})).Events
	if len(events) != 3 || events[0].Data.Snapshot != nil || events[2].Data.Snapshot == nil || events[2].Data.Admin {
		r.Fatalf("the events are %+v", events)
	}

	// The same behind a row that MySQL rejects, and then Redis loses its claims.
	r.check(r.db.Exec("ALTER TABLE accounts ADD CHECK (username_key <> 'rejected')").Error)
	rejected := r.register("rejected")
	r.remove(*must(r.record.Accounts(r.Context(), "ann"))[0])
	ann = r.revive(ann)
	r.check(r.redis.Del(r.Context(), stored.ClaimsKey).Err())
	_ = r.Restore(r.Context()) // it ends at that row
	r.remove(rejected)
	r.restore()
	r.wantExactly(ann, *must(r.record.Accounts(r.Context(), "bob"))[0])
}
