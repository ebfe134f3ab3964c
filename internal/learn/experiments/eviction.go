package experiments

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"roster/internal/learn/stack"
	"roster/internal/servers"
	"roster/internal/stored"
	"roster/store"
)

var eviction = Experiment{
	Name:     "eviction",
	Question: "Cache entries flood a Redis that holds 1,000 accounts and has 1 MB to spare. What is left?",
	Controls: []Control{{Name: "flood", Label: "Cache entries written", Unit: "MB", Min: 0, Max: 12, Default: 3}},
	run: func(ctx context.Context, dir string, settings Settings) ([]Variant, error) {
		policies := []string{"noeviction", "allkeys-lru", "allkeys-random", "volatile-lru", "volatile-random", "volatile-ttl"}
		return together(ctx, len(policies), func(ctx context.Context, i int) (Variant, error) {
			return runEviction(ctx, filepath.Join(dir, policies[i]), policies[i], settings["flood"])
		})
	},
}

const (
	evictionAccounts = 1000
	evictionLocks    = 100
	megabyte         = 1_000_000
)

func runEviction(ctx context.Context, dir, policy string, megabytes int) (Variant, error) {
	server, err := servers.StartRedis(ctx, dir, "--maxmemory-policy", policy)
	if err != nil {
		return Variant{}, err
	}
	defer server.Kill()
	s, err := stack.Open(ctx, stack.Config{Dir: dir, RedisAddr: server.Addr()})
	if err != nil {
		return Variant{}, err
	}
	defer s.Close()

	names, err := importAccounts(ctx, s, evictionAccounts)
	if err != nil {
		return Variant{}, err
	}
	locker := s.NewLocker()
	for _, name := range names[:evictionLocks] {
		if _, err := locker.TryLock4Reg(ctx, name); err != nil {
			return Variant{}, err
		}
	}
	refused, err := flood(ctx, s.Redis, megabytes)
	if err != nil {
		return Variant{}, err
	}

	grid, accountsLeft, err := survivors(ctx, s.Redis, stored.AccountPrefix, names)
	if err != nil {
		return Variant{}, err
	}
	_, locksLeft, err := survivors(ctx, s.Redis, store.LockPrefix, names[:evictionLocks])

	summary := "Nothing of Roster's was evicted."
	switch {
	case accountsLeft < evictionAccounts:
		summary = fmt.Sprintf("%d accounts vanished without an error.", evictionAccounts-accountsLeft)
	case locksLeft < evictionLocks:
		summary = fmt.Sprintf("Every account is there, but %d of %d held locks vanished.", evictionLocks-locksLeft, evictionLocks)
	case refused > 0:
		summary = "Nothing was evicted. Once full, Redis refused writes."
	}
	return Variant{
		Name: policy, Holds: accountsLeft == evictionAccounts, Summary: summary, Grid: grid,
		Figures: []Figure{count("accounts_left", accountsLeft), count("locks_left", locksLeft), count("writes_refused", refused)},
	}, err
}

// flood limits Redis to a megabyte more than it uses, and writes entries with
// a TTL. It lifts the limit afterwards, so that counting evicts nothing.
func flood(ctx context.Context, client *redis.Client, megabytes int) (refused int, err error) {
	info := client.InfoMap(ctx, "memory")
	if info.Err() != nil {
		return 0, info.Err()
	}
	used, err := strconv.Atoi(info.Item("Memory", "used_memory"))
	if err != nil {
		return 0, err
	}
	if err := client.ConfigSet(ctx, "maxmemory", strconv.Itoa(used+megabyte)).Err(); err != nil {
		return 0, err
	}

	const entryBytes, perPipeline = 1000, 20
	entry := strings.Repeat("x", entryBytes)
	for first := 0; first < megabytes*megabyte/entryBytes; first += perPipeline {
		pipe := client.Pipeline()
		for i := range perPipeline {
			pipe.Set(ctx, fmt.Sprint("cache:", first+i), entry, 10*time.Minute)
		}
		writes, _ := pipe.Exec(ctx) // each write carries its own error
		for _, write := range writes {
			if redis.IsOOMError(write.Err()) {
				refused++
			} else if write.Err() != nil {
				return 0, write.Err()
			}
		}
	}
	return refused, client.ConfigSet(ctx, "maxmemory", "0").Err()
}

func survivors(ctx context.Context, client *redis.Client, prefix string, names []string) (present []bool, left int, err error) {
	keys := make([]string, len(names))
	for i, name := range names {
		keys[i] = prefix + name
	}
	values, err := client.MGet(ctx, keys...).Result()
	for _, value := range values {
		if present = append(present, value != nil); value != nil {
			left++
		}
	}
	return present, left, err
}
