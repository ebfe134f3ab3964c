package backup

import (
	"errors"
	"strings"
	"testing"

	"roster/internal/stored"
	"roster/internal/testenv"
	"roster/models"
)

func (r rig) awaitAccount(want models.Account) {
	r.Helper()
	testenv.Eventually(r.T, want.UsernameKey+" is back", func() bool {
		found, err := r.record.Accounts(r.Context(), want.UsernameKey)
		if err == nil && (found[0] == nil || *found[0] != want) {
			r.Fatalf("got %+v, want %+v", found[0], want)
		}
		return err == nil
	})
}

func TestLostAccountComesBackAsItLastWas(t *testing.T) {
	onEachStack(t, func(r rig) {
		ann := r.register("ann")
		r.settle()
		ann = r.changeEmail(ann, "only-in-the-stream@example.com")
		r.check(r.redis.Del(r.Context(), stored.AccountPrefix+"ann").Err())
		if _, err := r.record.Taken(r.Context(), "ann"); !errors.Is(err, stored.ErrDamaged) {
			r.Fatalf("got %v", err)
		}

		r.check((&patrol{Backup: r.Backup, cursor: firstCursor}).step(r.Context()))
		r.wantExactly(ann)
	})
}

func TestLostAccountsAreFoundThoughNobodyAsks(t *testing.T) {
	r := realRig(t)
	log := r.captureLog()
	want := r.registerMany()
	for _, account := range want {
		r.check(r.redis.Del(t.Context(), stored.AccountPrefix+account.UsernameKey).Err())
	}
	r.runWorker()
	testenv.Eventually(t, "all are back", func() bool { return len(r.redis.Keys(t.Context(), stored.AccountPrefix+"*").Val()) == len(want) })
	r.wantExactly(want...)
	if !strings.Contains(log.String(), `level=ERROR msg="Redis has lost accounts`) {
		t.Errorf("the log is\n%s", log)
	}
}

func TestLateRepairBringsNothingOldBack(t *testing.T) {
	for name, meanwhile := range map[string]func(rig, models.Account){
		"changed and lost again": func(r rig, ann models.Account) {
			r.check((&patrol{Backup: r.Backup}).putBack(r.Context(), must(r.record.Losses(r.Context(), firstCursor))))
			r.changeEmail(ann, "new@example.com")
			r.check(r.redis.Del(r.Context(), stored.AccountPrefix+"ann").Err())
		},
		"its name was freed": func(r rig, _ models.Account) {
			r.check(r.redis.HDel(r.Context(), stored.ClaimsKey, "name:ann").Err())
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := realRig(t)
			ann := r.register("ann")
			r.check(r.redis.Del(t.Context(), stored.AccountPrefix+"ann").Err())
			losses := must(r.record.Losses(t.Context(), firstCursor))
			meanwhile(r, ann)
			if names := must(r.record.PutBackLost(t.Context(), losses, []stored.Account{{Account: ann}})); len(names) > 0 {
				t.Errorf("%q came back", names)
			}
		})
	}
}

func TestLostClaimsAreNoProofThatANameIsFree(t *testing.T) {
	onEachStack(t, func(r rig) {
		ann, bob := r.register("ann"), r.register("bob")
		r.check(r.redis.Del(r.Context(), stored.ClaimsKey, stored.AccountPrefix+"ann").Err())

		_, nameErr := r.record.Taken(r.Context(), "ann")
		_, emailErr := r.record.EmailOwners(r.Context(), bob.EmailKey)
		_, _, importErr := r.record.Import(r.Context(), []models.Account{newAccount("ann", bob.Email)}, false)
		for _, err := range []error{nameErr, emailErr, importErr} {
			if !errors.Is(err, stored.ErrDamaged) {
				r.Errorf("got %v", err)
			}
		}
		if found := must(r.record.Accounts(r.Context(), "bob")); *found[0] != bob {
			r.Errorf("bob is %+v", found[0])
		}
		r.restore()
		r.wantExactly(ann, bob)
	})
}
