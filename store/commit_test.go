package store_test

import (
	"strings"
	"testing"

	"roster/internal/mail"
	"roster/internal/stored"
	"roster/locks"
	"roster/models"
	"roster/store"
)

// change commits an edit of ann, and returns her as she then is.
func (r rig) change(lock *locks.Lock, edit func(*stored.Commit)) (models.Account, error) {
	before := must(r.Documents(r.Context(), "ann"))[0]
	commit := stored.Commit{Before: before, After: *before}
	edit(&commit)
	position, err := r.Commit(r.Context(), lock, commit)
	commit.After.Version = position.Version
	return commit.After.Account, err
}

func (r rig) entries() []stored.Entry {
	return must(r.Backlog(r.Context(), stored.Progress{}, 100)).Entries
}

func (r rig) waitingMail() int64 { return must(r.Outbox().Len(r.Context())) }

func TestCommitThatIsSentAgainHasOneEventAndOneMail(t *testing.T) {
	onEachRedis(t, func(r rig) {
		ann, lock := stored.Account{Account: newAccount("ann", "ann@example.com")}, r.lock("ann")
		twice := func(before *stored.Account, after stored.Account, did stored.EventType) *stored.Account {
			commit := stored.Commit{Before: before, After: after, Event: stored.Event{Type: did}}
			for range 2 {
				// With an id of its own, a second mail would show in the count.
				commit.Mail = []stored.Mail{mail.New(mail.PasswordChanged, ann.Account, "en")}
				after.Version = must(r.Commit(r.Context(), lock, commit)).Version
			}
			return &after
		}
		created := twice(nil, ann, stored.Created)
		changed := *created
		changed.Restamp()
		last := twice(created, changed, stored.PasswordChanged)
		twice(last, last.Tombstone(), stored.Deleted)

		var types []string
		ids := map[string]bool{}
		for _, entry := range r.entries() {
			types, ids[entry.Event.ID] = append(types, string(entry.Event.Type)), true
		}
		if got := strings.Join(types, ","); got != "account.created,,account.password_changed,,account.deleted," || len(ids) != 6 || r.waitingMail() != 3 {
			r.Errorf("events %s with %d ids, and %d mails", got, len(ids), r.waitingMail())
		}
	})
}

func TestRefusedCommitSavesNothing(t *testing.T) {
	for name, test := range map[string]struct {
		edit func(*stored.Commit)
		want models.Code
	}{
		"link already spent": {func(c *stored.Commit) { c.SpendLink = "spent" }, models.CodeInvalidToken},
		"email taken":        {func(c *stored.Commit) { c.After.EmailKey = "bob@example.com" }, models.CodeEmailTaken},
		"another account at the same version": {func(c *stored.Commit) {
			c.Before.ID, c.After.ID = "other", "other"
		}, models.CodeBusy},
	} {
		t.Run(name, func(t *testing.T) {
			onEachRedis(t, func(r rig) {
				ann, lock := r.create("ann", "ann@example.com")
				r.create("bob", "bob@example.com")
				must(r.AddGrant(r.Context(), store.Links, "ann", grantFor(ann, "link")))
				_, err := r.change(lock, func(c *stored.Commit) {
					c.After.EmailVerified, c.SpendLink, c.Mail = true, "link", []stored.Mail{mail.New(mail.Verify, ann, "en")}
					test.edit(c)
				})
				r.wantCode(err, test.want)
				if *r.get("ann") != ann || len(r.entries()) != 2 || r.waitingMail() != 0 || !r.holds(store.Links, "link") {
					r.Error("the refused commit left something behind")
				}
			})
		})
	}
}

func TestIDLeadsToItsAccountAndStaysClaimed(t *testing.T) {
	onEachRedis(t, func(r rig) {
		ann, lock := r.create("ann", "ann@example.com")
		owners := func() string {
			return strings.Join(must(r.Owners(r.Context(), stored.IDClaim.Of(ann.ID), stored.NameClaim.Of("ann"), stored.EmailClaim.Of(ann.EmailKey))), ",")
		}
		if got := owners(); got != "ann,"+ann.ID+",ann" {
			r.Errorf("the claims lead to %s", got)
		}
		must(r.Delete(r.Context(), lock, ann))
		if got := owners(); got != stored.DeletedOwner+",," {
			r.Errorf("after the deletion, the claims lead to %s", got)
		}
	})
}

func TestNameOfAMissingAccountIsNotGivenAway(t *testing.T) {
	onEachRedis(t, func(r rig) {
		_, lock := r.create("ann", "ann@example.com")
		must(r.redis.Del(r.Context(), "{roster}:account:ann").Result())

		stranger := newAccount("ann", "stranger@example.com")
		_, err := r.Create(r.Context(), lock, stranger, "")
		r.wantCode(err, models.CodeUnavailable)
		_, _, err = r.Import(r.Context(), []models.Account{stranger}, false)
		r.wantCode(err, models.CodeUnavailable)
	})
}
