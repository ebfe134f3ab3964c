package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"roster/internal/stored"
	"roster/models"
)

var (
	touchScript = newScript("require_ready", "lib_positions", "lib_claims", "lib_describe", "replicas_touch")
	sealScript  = newScript("require_ready", "replicas_seal")
)

// replicaWait must stay below the client's read timeout.
const replicaWait = time.Second

// ExpectReplicas says how many replicas could be promoted. Without it, or with 0,
// that is the most that have been seen at once. Call it before the store's first use.
func (s *Store) ExpectReplicas(count int) { s.expectedReplicas = int64(count) }

func (s *Store) replicasNeeded(state stored.State) int64 {
	return max(cmp.Or(s.expectedReplicas, state.MostReplicas), state.Online, 1)
}

// Replicated reports whether every replica has a change. Only then is it sure to
// outlive a failover, since any of them may be promoted.
func (s *Store) Replicated(ctx context.Context, change stored.Position) bool {
	state, err := s.State(ctx, stored.Progress{})
	if err != nil || !state.Replicates() {
		return false
	}
	state, confirmed, err := s.waitForReplicas(ctx, 0, state.Needed)
	return err == nil && state.Epoch == change.Version.Epoch && state.Sealed && confirmed >= state.Needed
}

// Seal lets the replicas confirm writes in a state's epoch, if all of them are
// there. mostReplicas is the most that the backup knows of.
//
// One of them may have been promoted meanwhile, and have begun a later epoch. So
// they confirm this one first, and then inForce must find it still in the backup.
func (s *Store) Seal(ctx context.Context, state stored.State, mostReplicas int64, inForce func() error) error {
	if !s.awaitReplica {
		return nil
	}
	epoch := state.Epoch
	if mostReplicas > state.MostReplicas {
		var err error
		if state, _, err = s.waitForReplicas(ctx, mostReplicas, 0); err != nil {
			return err
		}
	}
	if state.Sealed || state.Online < state.Needed {
		return nil
	}
	state, confirmed, err := s.waitForReplicas(ctx, mostReplicas, state.Needed)
	if err != nil || state.Epoch != epoch || confirmed < state.Needed {
		return err
	}
	if err := inForce(); err != nil {
		return err
	}
	_, err = s.run(ctx, sealScript, []string{stored.StateKey}, epoch)
	return err
}

// reachReplica is the wait of the writes that have no backup to fall back on. It
// waits for count replicas, and fails if none confirms, or if a recovery came first.
func (s *Store) reachReplica(ctx context.Context, epoch, count int64) error {
	state, confirmed, err := s.waitForReplicas(ctx, 0, count)
	switch {
	case err != nil:
		return models.Unconfirmed(err)
	case state.Epoch != epoch:
		return models.Unconfirmed(errors.New("a recovery came between the write and its replication"))
	case confirmed == 0:
		return models.Unconfirmed(fmt.Errorf("no replica confirmed the write within %s", replicaWait))
	}
	return nil
}

// waitForReplicas pipelines a write with WAIT, which counts only the writes of its
// own connection. It sends the script's source, as a pipeline cannot fall back
// when a newly promoted primary does not know the script.
func (s *Store) waitForReplicas(ctx context.Context, mostReplicas, count int64) (_ stored.State, confirmed int64, err error) {
	primary, err := s.primary(ctx)
	if err != nil {
		return stored.State{}, 0, s.refusal(err)
	}
	pipe := primary.Pipeline()
	touch := pipe.Eval(ctx, touchScript.source, describeKeys, mostReplicas, s.lowestEpoch.Load())
	wait := pipe.Do(ctx, "WAIT", count, replicaWait.Milliseconds())
	_, _ = pipe.Exec(ctx) // each command carries its own error
	if cluster, ok := s.client.(*redis.ClusterClient); ok && touch.Err() != nil {
		cluster.ReloadState(ctx) // a node's own client follows no redirection
	}
	reply, touchErr := touch.StringSlice()
	confirmed, waitErr := wait.Int64()
	if err := cmp.Or(touchErr, waitErr); err != nil {
		return stored.State{}, 0, s.refusal(err)
	}
	state, err := s.parseState(reply[0])
	return state, confirmed, err
}
