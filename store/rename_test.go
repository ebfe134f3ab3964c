package store_test

import (
	"testing"
	"time"

	"roster/internal/mail"
	"roster/internal/stored"
	"roster/locks"
	"roster/models"
	"roster/store"
)

// renaming returns the commit that gives ann another name.
func (r rig) renaming(former *locks.Lock, name string) stored.Commit {
	before := must(r.Documents(r.Context(), "ann"))[0]
	commit := stored.Commit{Before: before, After: *before, Event: stored.Event{Type: stored.Renamed}}
	commit.After.Username, commit.After.UsernameKey = name, name
	_, commit.FormerLock = former.Fence()
	return commit
}

func TestARenameNeedsBothLocksAndAFreeName(t *testing.T) {
	onEachRedis(t, func(r rig) {
		_, former := r.create("ann", "ann@example.com")
		_, bobs := r.create("bob", "bob@example.com")
		_, err := r.Commit(r.Context(), bobs, r.renaming(former, "bob"))
		r.wantCode(err, models.CodeUsernameTaken)

		lock, outdated := r.lock("anne"), r.renaming(former, "anne")
		must(r.change(former, func(c *stored.Commit) { c.After.Disabled = true }))
		_, err = r.Commit(r.Context(), lock, outdated)
		r.wantCode(err, models.CodeBusy)

		r.steal(former)
		_, err = r.Commit(r.Context(), lock, r.renaming(former, "anne"))
		r.wantCode(err, models.CodeBusy)
		if r.get("ann") == nil || r.get("anne") != nil {
			r.Error("a refused rename has moved the account")
		}
	})
}

func TestARenameThatIsSentAgainMovesEverythingOnce(t *testing.T) {
	onEachRedis(t, func(r rig) {
		ann, former := r.create("ann", "ann@example.com")
		must(r.AddGrant(r.Context(), store.Sessions, "ann", grantFor(ann, "session")))
		r.check(r.Outbox().Add(r.Context(), new(mail.New(mail.Reset, ann, "en"))))
		taken := must(r.Outbox().Take(r.Context(), time.Minute))

		lock, commit := r.lock("anne"), r.renaming(former, "anne")
		for range 2 {
			must(r.Commit(r.Context(), lock, commit))
		}
		entries := r.entries()
		if r.get("ann") != nil || r.owner("ann@example.com") != "anne" || r.marks().Accounts != 1 ||
			entries[1].Event.Type != stored.Renamed || entries[2].Event.Type != stored.Hidden {
			r.Errorf("the marks are %+v, after %+v", r.marks(), entries)
		}
		if _, owner, err := r.Grant(r.Context(), store.Sessions, "ann", "session"); owner == nil || owner.UsernameKey != "anne" {
			r.Errorf("the session leads to %+v: %v", owner, err)
		}

		// With no error, the sender would take the link for cancelled, and drop the mail.
		_, err := r.Outbox().NewToken(r.Context(), *taken, time.Hour)
		r.wantCode(err, models.CodeBusy)
		if taken.Owner = "anne"; must(r.Outbox().NewToken(r.Context(), *taken, time.Hour)) == "" {
			r.Error("the waiting mail has lost its link")
		}
	})
}
