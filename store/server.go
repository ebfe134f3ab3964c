package store

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"

	"roster/internal/stored"
)

// CheckServer refuses a Redis that would lose accounts, and warns of one that
// might. It asks INFO, since managed services block CONFIG.
func (s *Store) CheckServer(ctx context.Context) (warnings []string, err error) {
	primary, err := s.primary(ctx)
	if err != nil {
		return nil, err
	}
	info := redis.NewInfoCmd(ctx, "INFO")
	pipe := primary.Pipeline()
	_ = pipe.Process(ctx, info) // only queues it
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, err
	}

	policy := info.Item("Memory", "maxmemory_policy")
	switch {
	case info.Item("Replication", "role") != "master":
		return nil, errors.New("it is a replica: give the primary's address, or use --redis-mode sentinel")
	case strings.HasPrefix(policy, "allkeys-"):
		return nil, fmt.Errorf("its maxmemory-policy is %s, which would evict accounts: set it to noeviction", policy)
	case strings.HasPrefix(policy, "volatile-"):
		warnings = append(warnings, "maxmemory-policy is "+policy+": when full, Redis will evict sessions and locks; prefer noeviction")
	}
	if err := checkInfoInScripts(ctx, primary); err != nil {
		return nil, err
	}
	if info.Item("Persistence", "aof_enabled") != "1" {
		warnings = append(warnings, "appendonly is off: a crash of Redis loses the writes that the backup has not yet taken")
	}
	if s.awaitReplica && info.Item("Replication", "connected_slaves") == "0" {
		warnings = append(warnings, "no replica is connected: with --durability replica, every write waits for MySQL until one is")
	}
	return warnings, nil
}

// checkInfoInScripts refuses a Redis on which the record could never become ready.
func checkInfoInScripts(ctx context.Context, primary redis.Cmdable) error {
	const probe = `local reply = redis.pcall('INFO', 'replication') return type(reply) == 'table' and reply.err or ''`
	refused, err := primary.Eval(ctx, probe, []string{stored.StateKey}).Text()
	if err != nil || refused == "" {
		return err
	}
	return fmt.Errorf("its scripts may not call INFO, which Roster needs to notice a restart or a failover: "+
		"use a Redis that allows it, as Redis Cloud and Redis Software do not (%s)", refused)
}
