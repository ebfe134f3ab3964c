package backup

import (
	"testing"

	"roster/internal/stored"
	"roster/models"
)

// loseBacklog takes from Redis every trace of the changes that the backup lacks,
// except the accounts that are not named.
func (r rig) loseBacklog(names ...string) {
	keys := []string{stored.ChangesKey, stored.ClaimsKey}
	for _, name := range names {
		keys = append(keys, stored.AccountPrefix+name)
	}
	r.check(r.redis.Del(r.Context(), keys...).Err())
	r.restore()
}

func withoutEmail(account models.Account) models.Account {
	return stored.Account{Account: account}.WithoutEmail().Account
}

func TestMergeLeavesANameOneOwner(t *testing.T) {
	r := realRig(t)
	first := r.register("ann")
	r.settle()
	r.remove(first)
	second := r.register("ann")

	r.loseBacklog()
	r.wantExactly(second)
}

func TestMergeLeavesAnEmailOneOwner(t *testing.T) {
	for name, giveUpEmail := range map[string]func(rig, models.Account){
		"after a deletion":                rig.remove,
		"after a change that was evicted": func(r rig, ann models.Account) { r.changeEmail(ann, "new@example.com") },
	} {
		t.Run(name, func(t *testing.T) {
			r := realRig(t)
			ann := r.register("ann")
			r.settle()
			giveUpEmail(r, ann)
			bob := r.registerWith("bob", ann.Email)

			r.loseBacklog("ann")
			r.wantExactly(withoutEmail(ann), bob)
		})
	}
}

// The older row has the lower id, so the newer one takes the claim from it.
func TestMergeLeavesAnEmailWithTheNewerOfTwoRows(t *testing.T) {
	r := realRig(t)
	ann := r.register("ann")
	r.settle()
	stale := r.dump().rows
	r.remove(ann)
	bob := r.registerWith("bob", ann.Email)
	r.settle()
	r.check(r.db.Save(stale).Error)

	r.loseBacklog("bob")
	r.wantExactly(withoutEmail(ann), bob)
}

func TestMergeLeavesAnEmailWithTheNewestOfThree(t *testing.T) {
	r := realRig(t)
	var stale []row
	var want []models.Account
	for _, name := range []string{"ann", "bob"} {
		account := r.registerWith(name, "shared@example.com")
		r.settle()
		stale, want = append(stale, rowOf(stored.Account{Account: account})), append(want, withoutEmail(account))
		r.remove(account)
	}
	want = append(want, r.registerWith("cat", "shared@example.com"))
	r.settle()
	r.check(r.db.Save(stale).Error)

	r.loseBacklog()
	r.wantExactly(want...)
}
