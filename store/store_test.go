package store_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"roster/internal/embedded"
	"roster/internal/testenv"
	"roster/locks"
	"roster/models"
	"roster/store"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type rig struct {
	*testing.T
	*store.Store
	redis  *redis.Client
	locker *locks.Locker
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRig(t *testing.T, client *redis.Client) rig {
	r := rig{t, store.New(client, false), client, locks.New(client, store.LockPrefix, time.Minute)}
	recovery := must(r.BeginRecovery(t.Context(), time.Minute))
	if err := errors.Join(recovery.StartEpoch(t.Context(), 1, "test"), recovery.Finish(t.Context(), models.Version{})); err != nil {
		t.Fatal(err)
	}
	return r
}

func realRig(t *testing.T) rig { return newRig(t, testenv.RedisClient(t, testenv.Redis(t))) }

func onEachRedis(t *testing.T, test func(r rig)) {
	t.Run("embedded", func(t *testing.T) {
		server := must(embedded.StartRedis())
		t.Cleanup(server.Close)
		test(newRig(t, server.Client()))
	})
	t.Run("real", func(t *testing.T) { test(realRig(t)) })
}

func newAccount(name, email string) models.Account {
	return models.NewAccount(models.Name{Typed: name, Key: strings.ToLower(name)}, models.Name{Typed: email, Key: strings.ToLower(email)})
}

// lock is held until the test ends.
func (r rig) lock(name string) *locks.Lock {
	lock := must(r.locker.TryLock4Reg(r.Context(), name))
	r.Cleanup(func() { _ = r.locker.Unlock4Reg(context.Background(), lock) })
	return lock
}

func (r rig) create(name, email string) (models.Account, *locks.Lock) {
	account := newAccount(name, email)
	lock := r.lock(account.UsernameKey)
	account.Version = must(r.Create(r.Context(), lock, account, ""))
	return account, lock
}

func (r rig) get(name string) *models.Account { return must(r.Accounts(r.Context(), name))[0] }
func (r rig) owner(email string) string       { return must(r.EmailOwners(r.Context(), email))[0] }
func (r rig) marks() store.Marks              { return must(r.Marks(r.Context())) }

func (r rig) wantCode(err error, want models.Code) {
	r.Helper()
	if got := models.CodeOf(err); got != want {
		r.Fatalf("got %q (%v), want %q", got, err, want)
	}
}

func (r rig) steal(lock *locks.Lock) {
	key, _ := lock.Fence()
	must(r.redis.Set(r.Context(), key, "1:successor", 0).Result())
}

func TestAccountComesBackAsWritten(t *testing.T) {
	onEachRedis(t, func(r rig) {
		account := newAccount("张伟", `Ann+"<x>@Example.com`)
		account.PasswordHash, account.EmailVerified, account.Disabled = "$a/b+c\\", true, true
		account.Version = must(r.Create(r.Context(), r.lock("张伟"), account, "receipt"))

		claims := must(r.Claims(r.Context(), "张伟", account.EmailKey))
		if *claims.Account != account || claims.Receipt != "receipt" || claims.EmailOwner != "张伟" {
			r.Errorf("got %+v and %+v, want %+v", claims, claims.Account, account)
		}
		marks, changes, err := r.Changes(r.Context(), 10)
		if err != nil || len(changes) != 1 || changes[0].Account != account || marks.Last != account.Version || marks.Accounts != 1 {
			r.Errorf("the stream holds %+v, with %+v: %v", changes, marks, err)
		}
	})
}

func TestNameAndEmailBelongToOneAccount(t *testing.T) {
	onEachRedis(t, func(r rig) {
		ann, annLock := r.create("ann", "ann@example.com")
		r.create("bob", "bob@example.com")

		_, err := r.Create(r.Context(), annLock, newAccount("ann", "other@example.com"), "")
		r.wantCode(err, models.CodeUsernameTaken)
		_, err = r.Create(r.Context(), r.lock("cy"), newAccount("cy", "ann@example.com"), "")
		r.wantCode(err, models.CodeEmailTaken)
		moved := ann
		moved.Email, moved.EmailKey = "bob@example.com", "bob@example.com"
		_, err = r.Update(r.Context(), annLock, store.Edit{Before: ann, After: moved})
		r.wantCode(err, models.CodeEmailTaken)

		if marks := r.marks(); marks.Accounts != 2 || marks.Backlog != 2 || r.owner("other@example.com") != "" || r.get("cy") != nil {
			r.Errorf("a refused write left something behind: %+v", marks)
		}
	})
}

func TestFenceRefusesAReplacedHolder(t *testing.T) {
	onEachRedis(t, func(r rig) {
		ann, lock := r.create("ann", "ann@example.com")
		r.steal(lock)
		disabled := ann
		disabled.Disabled = true
		_, err := r.Update(r.Context(), lock, store.Edit{Before: ann, After: disabled})
		r.wantCode(err, models.CodeBusy)
		_, err = r.Delete(r.Context(), lock, ann)
		r.wantCode(err, models.CodeBusy)

		lock = r.lock("bob")
		r.steal(lock)
		_, err = r.Create(r.Context(), lock, newAccount("bob", "bob@example.com"), "")
		r.wantCode(err, models.CodeBusy)

		if *r.get("ann") != ann || r.get("bob") != nil {
			r.Error("a replaced holder wrote")
		}
	})
}

func TestWriteFromAnOutdatedReadIsRefused(t *testing.T) {
	onEachRedis(t, func(r rig) {
		ann, lock := r.create("ann", "ann@example.com")
		disabled, verified := ann, ann
		disabled.Disabled, verified.EmailVerified = true, true
		must(r.Update(r.Context(), lock, store.Edit{Before: ann, After: disabled}))

		_, err := r.Update(r.Context(), lock, store.Edit{Before: ann, After: verified})
		r.wantCode(err, models.CodeBusy)
		_, err = r.Delete(r.Context(), lock, ann)
		r.wantCode(err, models.CodeBusy)
	})
}

func TestWritesAreSafeToRepeat(t *testing.T) {
	onEachRedis(t, func(r rig) {
		ann, lock := r.create("ann", "old@example.com")
		ann.Version = must(r.Create(r.Context(), lock, ann, ""))

		moved := ann
		moved.Email, moved.EmailKey = "new@example.com", "new@example.com"
		must(r.Update(r.Context(), lock, store.Edit{Before: ann, After: moved}))
		r.create("bob", "old@example.com")
		moved.Version = must(r.Update(r.Context(), lock, store.Edit{Before: ann, After: moved}))
		if *r.get("ann") != moved || r.owner("old@example.com") != "bob" || r.marks().Accounts != 2 {
			r.Fatalf("after repeats: %+v, %+v", r.get("ann"), r.marks())
		}

		must(r.Delete(r.Context(), lock, moved))
		r.create("cy", "new@example.com")
		must(r.Delete(r.Context(), lock, moved))
		if r.get("ann") != nil || r.owner("new@example.com") != "cy" || r.marks().Accounts != 2 {
			r.Fatalf("after a repeated deletion: %+v", r.marks())
		}

		batch := []models.Account{newAccount("di", "di@example.com")}
		for range 2 {
			before := r.marks().Last
			obstacles, version, err := r.Import(r.Context(), batch, false)
			if err != nil || obstacles[0] != (store.Obstacle{}) || version == before || r.marks().Accounts != 3 {
				r.Fatalf("an import gave %+v, %v, and left %+v", obstacles, err, r.marks())
			}
		}
	})
}

func TestNothingIsAnsweredWithoutTheReadyMark(t *testing.T) {
	for name, damage := range map[string][]any{
		"flushed":        {"FLUSHALL"},
		"another server": {"HSET", "{roster}:state", "ready", strings.Repeat("0", 40)},
		"newer format":   {"HSET", "{roster}:state", "format", models.Format + 1},
	} {
		t.Run(name, func(t *testing.T) {
			onEachRedis(t, func(r rig) {
				ctx := r.Context()
				ann, lock := r.create("ann", "ann@example.com")
				must(r.redis.Do(ctx, damage...).Result())

				second := func(_ any, err error) error { return err }
				third := func(_, _ any, err error) error { return err }
				for call, err := range map[string]error{
					"Ready":       r.Ready(ctx),
					"Taken":       second(r.Taken(ctx, "ann")),
					"Accounts":    second(r.Accounts(ctx, "ann")),
					"EmailOwners": second(r.EmailOwners(ctx, "ann@example.com")),
					"Claims":      second(r.Claims(ctx, "ann", "ann@example.com")),
					"ScanNames":   r.ScanNames(ctx, func([]string) error { return nil }),
					"Create":      second(r.Create(ctx, r.lock("bob"), newAccount("bob", "bob@example.com"), "")),
					"Update":      second(r.Update(ctx, lock, store.Edit{Before: ann, After: ann})),
					"Delete":      second(r.Delete(ctx, lock, ann)),
					"Import":      third(r.Import(ctx, []models.Account{ann}, false)),
					"AddGrant":    second(r.AddGrant(ctx, store.Sessions, "ann", grantFor(ann, "id"))),
					"Grant":       third(r.Grant(ctx, store.Sessions, "ann", "id")),
					"Grants":      second(r.Grants(ctx, store.Sessions, ann)),
					"RemoveGrant": r.RemoveGrant(ctx, store.Sessions, "ann", "id"),
					"Changes":     third(r.Changes(ctx, 1)),
				} {
					if !errors.Is(err, store.ErrNotReady) || models.CodeOf(err) != models.CodeUnavailable {
						r.Errorf("%s: got %v", call, err)
					}
				}
			})
		})
	}
}

func TestReplicaIsNeverReady(t *testing.T) {
	primary := testenv.Redis(t, "--repl-diskless-sync-delay", "0")
	host, port, _ := strings.Cut(primary.Addr(), ":")
	replica := testenv.RedisClient(t, testenv.Redis(t, "--replicaof", host, port))
	testenv.Eventually(t, "the replica to sync", func() bool {
		return strings.Contains(replica.Info(t.Context(), "replication").Val(), "master_link_status:up")
	})
	newRig(t, testenv.RedisClient(t, primary))
	testenv.Eventually(t, "the ready mark to replicate", func() bool { return replica.HExists(t.Context(), "{roster}:state", "ready").Val() })

	if err := store.New(replica, false).Ready(t.Context()); !errors.Is(err, store.ErrNotReady) {
		t.Errorf("got %v", err)
	}
}

func TestFullRedisHalfWritesNothing(t *testing.T) {
	r := realRig(t)
	ann, _ := r.create("ann", "ann@example.com")
	lock := r.lock("bob")
	before := r.redis.DBSize(t.Context()).Val()
	must(r.redis.ConfigSet(t.Context(), "maxmemory", "1").Result())

	_, err := r.Create(t.Context(), lock, newAccount("bob", "bob@example.com"), "receipt")
	r.wantCode(err, models.CodeUnavailable)
	if marks := r.marks(); marks.Backlog != 1 || marks.Accounts != 1 || r.redis.DBSize(t.Context()).Val() != before {
		t.Errorf("the refused write left something behind: %+v", marks)
	}
	if err := r.Trim(t.Context(), 1, ann.Version); err != nil || r.marks().Backlog != 0 || r.marks().Trimmed != ann.Version {
		t.Errorf("a full Redis must still let the backlog drain: %v", err)
	}
}

func TestLargeCountersStayExact(t *testing.T) {
	r := realRig(t)
	must(r.redis.HSet(t.Context(), "{roster}:state", "last", "1-1790000000000000").Result())
	if ann, _ := r.create("ann", "ann@example.com"); ann.Version.Counter != 1790000000000001 {
		t.Errorf("got %s", ann.Version)
	}
}

func TestImportNeverOverwritesOrReusesAnID(t *testing.T) {
	onEachRedis(t, func(r rig) {
		ann, _ := r.create("ann", "ann@example.com")
		gone, lock := r.create("gone", "gone@example.com")
		must(r.Delete(r.Context(), lock, gone))
		fresh, sameID := newAccount("fresh", "fresh@example.com"), newAccount("twin", "twin@example.com")
		sameID.ID = fresh.ID
		batch := []models.Account{newAccount("ann", "x@example.com"), newAccount("x", "ann@example.com"), gone, fresh, sameID}

		if _, _, err := r.Import(r.Context(), batch, true); err != nil || r.get("fresh") != nil {
			r.Fatalf("a dry run wrote, or failed: %v", err)
		}
		got, _, err := r.Import(r.Context(), batch, false)
		if err != nil || *got[0].NameHolder != ann || !got[1].EmailTaken || !got[2].IDUsed || got[3] != (store.Obstacle{}) || !got[4].IDUsed {
			r.Fatalf("got %+v: %v", got, err)
		}
		if r.get("fresh").ID != fresh.ID || r.owner("fresh@example.com") != "fresh" || r.marks().Accounts != 2 {
			r.Errorf("got %+v", r.marks())
		}
	})
}

func grantFor(account models.Account, id string) store.Grant {
	now := time.Now().Unix()
	return store.Grant{ID: id, AccountID: account.ID, Stamp: account.Stamp, Created: now, Expires: now + 3600}
}

func (r rig) holds(kind store.GrantKind, id string) bool {
	_, account, err := r.Grant(r.Context(), kind, "ann", id)
	return must(account, err) != nil
}

func TestNewStampEndsAllGrantsButTheKeptSession(t *testing.T) {
	onEachRedis(t, func(r rig) {
		ann, lock := r.create("ann", "ann@example.com")
		must(r.AddGrant(r.Context(), store.Sessions, "ann", grantFor(ann, "kept")))
		must(r.AddGrant(r.Context(), store.Sessions, "ann", grantFor(ann, "other")))
		must(r.AddGrant(r.Context(), store.Links, "ann", grantFor(ann, "link")))
		after := ann
		after.Restamp()
		must(r.Update(r.Context(), lock, store.Edit{Before: ann, After: after, KeepSession: "kept"}))

		if !r.holds(store.Sessions, "kept") || r.holds(store.Sessions, "other") || r.holds(store.Links, "link") {
			r.Error("the wrong grants survived")
		}
		if ttl := r.redis.TTL(r.Context(), "{roster}:sessions:ann").Val(); ttl <= 0 {
			r.Errorf("the kept session has TTL %s", ttl)
		}
		if must(r.AddGrant(r.Context(), store.Sessions, "ann", grantFor(ann, "late"))) {
			r.Error("a session was made for the old stamp")
		}
	})
}

func TestGrantsExpireAndAreBounded(t *testing.T) {
	onEachRedis(t, func(r rig) {
		ann, _ := r.create("ann", "ann@example.com")
		expired := grantFor(ann, "expired")
		expired.Created, expired.Expires = expired.Created-7200, expired.Created-3600
		must(r.AddGrant(r.Context(), store.Sessions, "ann", expired))
		if r.holds(store.Sessions, "expired") {
			r.Error("an expired session holds")
		}
		for i := range 101 {
			grant := grantFor(ann, fmt.Sprint(i))
			grant.Created += int64(i)
			must(r.AddGrant(r.Context(), store.Sessions, "ann", grant))
		}
		if stored := r.redis.HLen(r.Context(), "{roster}:sessions:ann").Val(); stored != 100 || r.holds(store.Sessions, "0") {
			r.Errorf("%d sessions are stored; want the newest 100", stored)
		}
	})
}

func TestGrantsListsACallersOwnIDButNoEndedLink(t *testing.T) {
	onEachRedis(t, func(r rig) {
		ann, _ := r.create("ann", "ann@example.com")
		for _, id := range []string{"app:1", "used:1", "cancelled:2"} {
			must(r.AddGrant(r.Context(), store.Links, "ann", grantFor(ann, id)))
		}
		if listed := must(r.Grants(r.Context(), store.Links, ann)); len(listed) != 1 || listed[0].ID != "app:1" {
			r.Errorf("got %+v", listed)
		}
	})
}

func TestLinkToANewAddressEndsTheEarlierOne(t *testing.T) {
	onEachRedis(t, func(r rig) {
		ann, _ := r.create("ann", "ann@example.com")
		for id, email := range map[string]string{"reset": "", "mistyped": "ann@exampel.org"} {
			grant := grantFor(ann, id)
			grant.NewEmail = email
			must(r.AddGrant(r.Context(), store.Links, "ann", grant))
		}
		right := grantFor(ann, "right")
		right.NewEmail = "ann@example.org"
		must(r.AddGrant(r.Context(), store.Links, "ann", right))
		if r.holds(store.Links, "mistyped") || !r.holds(store.Links, "right") || !r.holds(store.Links, "reset") {
			r.Error("the wrong links survived")
		}
	})
}
