package cache

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// Against penetration: a Bloom filter of the keys that exist. Each key sets a few
// bits of a Redis bitmap, so one clear bit proves that a key does not exist.
//
// That proof needs the whole filter. It is therefore a single Redis string, which
// eviction takes whole, headed by its size and its server's id (see
// scripts/lib_filter.lua). Any doubt means "maybe", and a rebuild.
type filter struct {
	key   string
	keys  func(ctx context.Context, each func([]string) error) error
	link  *link
	tasks *tasks

	mu          sync.Mutex
	rebuilding  context.Context // ends when readers should stop waiting for the rebuild
	nextRebuild time.Time
	running     bool
	rebuilds    atomic.Uint64
}

var (
	filterCheckScript = script("lib_server", "lib_filter", "filter_check")
	filterAddScript   = script("lib_filter", "filter_add")
)

// A fingerprint picks a key's bits: start, start+step, start+2*step, and so on.
type fingerprint struct{ start, step uint32 }

func fingerprintOf(key string) fingerprint {
	sum := sha256.Sum256([]byte(key))
	// An odd step never repeats a bit in a bitmap whose size is a power of two.
	return fingerprint{binary.BigEndian.Uint32(sum[:]), binary.BigEndian.Uint32(sum[4:]) | 1}
}

// fingerprints writes "start,step;" for each key, as the scripts expect.
func fingerprints(keys ...string) []byte {
	var text []byte
	for _, key := range keys {
		f := fingerprintOf(key)
		text = append(strconv.AppendUint(text, uint64(f.start), 10), ',')
		text = append(strconv.AppendUint(text, uint64(f.step), 10), ';')
	}
	return text
}

// rulesOut reports whether key certainly does not exist.
func (f *filter) rulesOut(ctx context.Context, key string) bool {
	answer := f.check(ctx, key)
	if answer == "no filter" && f.awaitRebuild(ctx) {
		answer = f.check(ctx, key)
	}
	return answer == "no"
}

func (f *filter) check(ctx context.Context, key string) (answer string) {
	err := f.link.attempt(ctx, func(ctx context.Context) (err error) {
		answer, err = filterCheckScript.Run(ctx, f.link.client, []string{f.key}, fingerprints(key)).Text()
		return err
	})
	if err != nil {
		return "maybe"
	}
	return answer
}

func (f *filter) add(ctx context.Context, keys []string) error {
	const keysPerScript = 100 // Redis does nothing else while a script runs
	for chunk := range slices.Chunk(keys, keysPerScript) {
		err := f.link.insist(ctx, func(ctx context.Context) error {
			err := filterAddScript.Run(ctx, f.link.client, []string{f.key}, fingerprints(chunk...)).Err()
			if isRefusal(err) {
				// A full Redis refuses SETBIT but allows DEL, and having no filter is safe.
				return f.link.client.Del(ctx, f.key).Err()
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
