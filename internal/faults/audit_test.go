//go:build linux

package faults

import (
	"encoding/base64"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"

	"roster/internal/password"
	"roster/internal/stored"
	"roster/internal/testenv"
	"roster/internal/testenv/passkey"
)

const checkWithin = time.Minute

// checkStoresAgree runs after every fault, because a later refill or rebuild
// would wipe out the evidence.
func (r *rig) checkStoresAgree() {
	r.t.Helper()
	defer r.still()()
	// A write whose client got no answer may still be on its way to either store.
	testenv.Eventually(r.t, "both stores hold the same accounts", func() bool {
		r.awaitBackup()
		return maps.Equal(r.accountsInRedis(), r.accountsInMySQL())
	})
	// The table has one row for each id, so no account in Redis has two names either.
	for _, column := range []string{"username_key", "email_key"} {
		var twice string
		must(r.t, r.db.QueryRow(fmt.Sprintf(`SELECT COALESCE(GROUP_CONCAT(%[1]s), '') FROM
			(SELECT %[1]s FROM accounts WHERE NOT deleted GROUP BY %[1]s HAVING COUNT(*) > 1) AS twice`, column)).Scan(&twice))
		if twice != "" {
			r.t.Fatalf("two live rows in MySQL have the same %s: %s", column, twice)
		}
	}
}

// credentials are what both stores must agree on.
type credentials struct{ id, email, hash, details string }

// auditStores compares the stores, and ends each pool's history with what they
// hold. The clients must have stopped.
func (r *rig) auditStores() {
	r.awaitHealed()
	r.checkStoresAgree()
	inRedis := r.accountsInRedis()
	for _, p := range r.pools {
		o := operation{action: audit}
		for name := range poolNames {
			if found, exists := inRedis[p.name(name)]; exists {
				o.seen[name] = r.recognise(p, name, found)
			}
		}
		p.record(clients, o, r.now(), r.now())
	}
	if output, err := command(r.t, append([]string{"verify"}, r.storeFlags()...)...).CombinedOutput(); err != nil {
		r.t.Errorf("roster verify: %v\n%s", err, output)
	}
}

func (r *rig) accountsInRedis() map[string]credentials {
	found, owners := map[string]credentials{}, map[string]string{}
	must(r.t, r.record.ScanNames(r.t.Context(), func(names []string) error {
		accounts, err := r.record.Documents(r.t.Context(), names...)
		for _, a := range slices.DeleteFunc(accounts, func(a *stored.Account) bool { return a == nil }) {
			if owner, held := owners[a.EmailKey]; held && owner != a.UsernameKey {
				r.t.Errorf("in Redis, %s and %s both have %s", owner, a.UsernameKey, a.EmailKey)
			}
			found[a.UsernameKey], owners[a.EmailKey] = credentials{a.ID, a.EmailKey, a.PasswordHash, a.Details.JSON()}, a.UsernameKey
		}
		return err
	}))
	return found
}

func (r *rig) accountsInMySQL() map[string]credentials {
	rows, err := r.db.Query("SELECT username_key, id, email_key, password_hash, COALESCE(details, '') FROM accounts WHERE NOT deleted")
	must(r.t, err)
	defer rows.Close()
	found := map[string]credentials{}
	for rows.Next() {
		var name string
		var s credentials
		must(r.t, rows.Scan(&name, &s.id, &s.email, &s.hash, &s.details))
		found[name] = s
	}
	must(r.t, rows.Err())
	return found
}

// recognise finds out which of the passwords and passkeys that clients sent is the account's.
func (r *rig) recognise(p *pool, name int, found credentials) account {
	hasher := password.NewHasher(password.Params{MemoryKiB: 8, Time: 1})
	_, email, ours := p.identify(p.name(name), found.email)
	for _, number := range slices.Backward(slices.Concat(p.passwords[1-name], p.passwords[name])) {
		match, err := hasher.Verify(r.t.Context(), passwordText(number), found.hash)
		must(r.t, err)
		if device, isPasskey := r.devices.Load(number); isPasskey {
			match.OK = strings.Contains(found.details, base64.RawURLEncoding.EncodeToString(device.(*passkey.Device).ID))
		}
		if match.OK && ours {
			return account{password: number, email: email}
		}
	}
	r.t.Errorf("%s has an email or a password that no accepted request gave it", p.name(name))
	return account{}
}

// checkHistories stops at the first pool that fails. A check that runs out of time fails too.
func (r *rig) checkHistories(seenMayBeLost bool) {
	m, start := model(seenMayBeLost), time.Now()
	var excused int
	for _, p := range r.pools {
		history := withoutStaleReads(p.history, r.staleSpells)
		excused += len(p.history) - len(history)
		result, info := porcupine.CheckOperationsVerbose(m, history, checkWithin)
		if result == porcupine.Ok {
			continue
		}
		path := filepath.Join(r.t.ArtifactDir(), fmt.Sprintf("pool-%d.html", p.number))
		r.t.Errorf("pool %d: Porcupine's verdict on %d operations is %s%s\nWith -artifacts, %s is kept.",
			p.number, len(history), result, firstUnexplained(history, info), path)
		must(r.t, porcupine.VisualizePath(m, info, path))
		return
	}
	r.t.Logf("Porcupine accepted the histories of %d pools in %v, without %d reads that may be stale",
		len(r.pools), time.Since(start).Round(time.Millisecond), excused)
}

// firstUnexplained names the first answer that the longest valid order leaves out.
func firstUnexplained(history []porcupine.Operation, info porcupine.LinearizationInfo) string {
	var longest []int
	for _, order := range slices.Concat(info.PartialLinearizations()...) {
		if len(order) > len(longest) {
			longest = order
		}
	}
	for i, o := range history {
		if !slices.Contains(longest, i) && o.Input.(operation).outcome != unknown {
			return fmt.Sprintf("; nothing explains %v, at %v", o.Input, time.Duration(o.Return).Round(time.Millisecond))
		}
	}
	return ""
}
