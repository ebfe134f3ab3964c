//go:build linux

package faults

import (
	"database/sql"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/anishathalye/porcupine"
	"github.com/redis/go-redis/v9"

	"roster/internal/stored"
	"roster/models"
)

// event is a row of the events table that is shown, with the index of its account's first name.
type event struct {
	name int
	kind string
}

var eventKinds = map[action]string{
	signUp: "account.created", passkeySignUp: "account.created", changePassword: "account.password_changed",
	confirmEmail: "account.email_changed", rename: "account.renamed", deleteAccount: "account.deleted",
}

// eventID tells an event from another that had its version before a rollback.
type eventID struct {
	version models.Version
	random  string
}

// eventArchive has the events that the suite has set aside. An event lives in the
// change stream and then in MySQL, so it goes when a fault destroys that place.
// Only what was there at that instant is set aside, so any other gap fails.
type eventArchive map[eventID]archivedEvent

type archivedEvent struct{ accountID, username, kind string }

func (a eventArchive) addFromMySQL(t *testing.T, tx *sql.Tx) {
	rows, err := tx.Query(`SELECT events.version_epoch, events.version_counter, events.id, type, account_id, COALESCE(username_key, '')
		FROM events LEFT JOIN accounts ON accounts.id = account_id`)
	must(t, err)
	defer rows.Close()
	for rows.Next() {
		var id eventID
		var found archivedEvent
		must(t, rows.Scan(&id.version.Epoch, &id.version.Counter, &id.random, &found.kind, &found.accountID, &found.username))
		a[id] = found
	}
	must(t, rows.Err())
}

func (a eventArchive) addFromStream(t *testing.T, entries []redis.XMessage) {
	for _, entry := range entries {
		version, err := models.ParseVersion(entry.ID)
		must(t, err)
		var found struct{ ID, Type string }
		must(t, json.Unmarshal([]byte(entry.Values["event"].(string)), &found))
		account, err := stored.ParseAccount("", entry.Values["account"].(string))
		must(t, err)
		a[eventID{version, found.ID}] = archivedEvent{account.ID, entry.Values["name"].(string), found.Type}
	}
}

// byPool returns the shown events of each pool's names, in order. A renamed account,
// or a refill's tombstone, has its first name only in namesByID.
func (a eventArchive) byPool(namesByID *sync.Map) map[int][]event {
	events := map[int][]event{}
	for _, id := range slices.SortedFunc(maps.Keys(a), func(x, y eventID) int { return x.version.Compare(y.version) }) {
		username := a[id].username
		if first, known := namesByID.Load(a[id].accountID); known {
			username = first.(string)
		}
		if number, name, ours := parsePoolName(username); ours && a[id].kind != "" {
			events[number] = append(events[number], event{name, a[id].kind})
		}
	}
	return events
}

// checkEvents needs the histories that auditStores has ended.
func (r *rig) checkEvents() {
	r.archiveEventsAnd("DO 0")
	events, total := r.archive.byPool(&r.namesByID), 0
	for _, p := range r.pools {
		if result := judgeEvents(p.history, events[p.number]); result != porcupine.Ok {
			r.t.Fatalf("pool %d: the verdict is %s on the events %v, for the writes %v", p.number, result, events[p.number], possibleWrites(p.history))
		}
		total += len(events[p.number])
	}
	r.t.Logf("the writes explain all %d events", total)
}

// possibleWrites leaves out the requests that certainly changed nothing.
func possibleWrites(history []porcupine.Operation) []porcupine.Operation {
	return slices.DeleteFunc(slices.Clone(history), func(entry porcupine.Operation) bool {
		o := entry.Input.(operation)
		return o.action != audit && !o.mayHaveWritten()
	})
}

// judgeEvents looks for an order of the writes, true to their timing, in which
// each acknowledged one takes the next event, and an unknown one takes it or
// none. The audit must find no event left. The state is the number taken.
func judgeEvents(history []porcupine.Operation, events []event) porcupine.CheckResult {
	model := porcupine.NondeterministicModel{
		Init: func() []any { return []any{0} },
		Step: func(state, input, _ any) (next []any) {
			taken, o := state.(int), input.(operation)
			// Another client may have just given the account the same name.
			if o.outcome == unknown || o.action == rename || o.action == audit && taken == len(events) {
				next = append(next, taken)
			}
			if taken < len(events) && events[taken] == (event{o.born, eventKinds[o.action]}) {
				next = append(next, taken+1)
			}
			return next
		},
	}
	return porcupine.CheckOperationsTimeout(model.ToModel(), possibleWrites(history), checkWithin)
}

func TestEventsAreJudged(t *testing.T) {
	var history []porcupine.Operation
	for i, o := range []operation{
		{action: signUp, outcome: succeeded},
		{action: signUp, outcome: nameTaken},
		{action: changePassword, outcome: unknown},
		{action: deleteAccount, outcome: succeeded},
		{action: audit},
	} {
		history = append(history, entry(0, o, int64(2*i), int64(2*i+1)))
	}
	created, changed, deleted := event{0, eventKinds[signUp]}, event{0, eventKinds[changePassword]}, event{0, eventKinds[deleteAccount]}
	for _, c := range []struct {
		name   string
		events []event
		want   porcupine.CheckResult
	}{
		{"the unknown write landed", []event{created, changed, deleted}, porcupine.Ok},
		{"it did not", []event{created, deleted}, porcupine.Ok},
		{"one is missing", []event{created, changed}, porcupine.Illegal},
		{"one came twice", []event{created, deleted, deleted}, porcupine.Illegal},
		{"two are out of order", []event{deleted, created}, porcupine.Illegal},
		{"one is another account's", []event{created, {1, deleted.kind}}, porcupine.Illegal},
	} {
		if got := judgeEvents(history, c.events); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}
