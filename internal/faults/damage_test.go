//go:build linux

package faults

import (
	"net/http"
	"strconv"

	"github.com/redis/go-redis/v9"

	"roster/internal/stored"
	"roster/internal/testenv"
)

// These faults remove some keys from a Redis that runs on.

// damage gives remove a pool whose first name has an account. Half the time MySQL
// is cut off, so that the repair must wait, and Redis has the only copy of a backlog.
func (r *rig) damage(remove func(*pool)) {
	c := r.anyDirector()
	p, password := r.register(c)
	r.awaitBackup()
	heal := func() {}
	if r.random.IntN(2) == 0 {
		heal = cutLinks(r.mysqlLinks...)
		r.awaitWriteInRedis()
	}
	remove(p)
	c.inquire(p, password)
	heal()
	r.awaitRepair(c)
}

// awaitRepair returns once Redis has the key and the claims of each live row.
func (r *rig) awaitRepair(c *client) {
	r.t.Helper()
	defer r.still()()
	testenv.Eventually(r.t, "the damage is repaired", func() bool {
		r.awaitBackup()
		damaged := r.damagedNames()
		for _, name := range damaged {
			if number, index, ours := parsePoolName(name); ours {
				c.checkName(r.pools[number], index)
			} else if a, _ := c.instance.call(nameCheckRequest(name)); a.status == http.StatusOK && a.Available && name == memberName(r.resident) {
				r.t.Fatalf("%s has an account, and is called available", name)
			}
		}
		return len(damaged) == 0
	})
}

func (r *rig) damagedNames() (damaged []string) {
	ctx, pipe := r.t.Context(), r.redis.Pipeline()
	keys := map[string]*redis.IntCmd{}
	for name := range r.accountsInMySQL() {
		keys[name] = pipe.Exists(ctx, stored.AccountPrefix+name)
	}
	claims := pipe.HGetAll(ctx, stored.ClaimsKey)
	_, _ = pipe.Exec(ctx) // after an error, all seems damaged
	owners := claims.Val()
	for name, row := range r.accountsInMySQL() {
		if keys[name] == nil || keys[name].Val() == 0 || owners[string(stored.NameClaim.Of(name))] != row.id ||
			owners[string(stored.EmailClaim.Of(row.email))] != name || owners[string(stored.IDClaim.Of(row.id))] != name {
			damaged = append(damaged, name)
		}
	}
	return damaged
}

func (r *rig) deleteKeys(keys ...string) { must(r.t, r.redis.Del(r.t.Context(), keys...).Err()) }

// deleteAccountKey also strikes a name that the clients are working on.
func (r *rig) deleteAccountKey(p *pool) {
	r.deleteKeys(stored.AccountPrefix+p.name(0), stored.AccountPrefix+r.currentPool().name(0))
}

func (r *rig) deleteClaim(p *pool) {
	claim := pick(r.random, stored.NameClaim.Of(p.name(0)), stored.EmailClaim.Of(p.email(0)))
	must(r.t, r.redis.HDel(r.t.Context(), stored.ClaimsKey, string(claim)).Err())
}

func (r *rig) deleteClaims(*pool) { r.deleteKeys(stored.ClaimsKey) }

func (r *rig) deleteState(*pool) { r.deleteKeys(stored.StateKey) }

func (r *rig) deleteStream(*pool) {
	tx := r.redis.TxPipeline()
	backlog := tx.XRange(r.t.Context(), stored.ChangesKey, "-", "+")
	tx.Del(r.t.Context(), stored.ChangesKey)
	_, err := tx.Exec(r.t.Context())
	must(r.t, err)
	r.archive.addFromStream(r.t, backlog.Val())
}

// evict may take any key, and so also the only copy of a write that MySQL lacks.
func (r *rig) evict(*pool) {
	defer r.configure("maxmemory-policy", pick(r.random, "allkeys-random", "allkeys-lru"))()
	defer r.configure("maxmemory", "0")()
	// An account's key takes a little more than this.
	const keySize = 250
	excess := keySize * (1 + int(r.random.Float64()*float64(r.marks().Accounts)))
	before := r.infoNumber("Stats", "evicted_keys")
	testenv.Eventually(r.t, "Redis evicts keys", func() bool {
		r.configure("maxmemory", strconv.Itoa(r.infoNumber("Memory", "used_memory")-excess))
		return r.infoNumber("Stats", "evicted_keys") > before
	})
	r.linger()
}

func (r *rig) infoNumber(section, name string) int {
	number, err := strconv.Atoi(r.redis.InfoMap(r.t.Context(), section).Item(section, name))
	must(r.t, err)
	return number
}
