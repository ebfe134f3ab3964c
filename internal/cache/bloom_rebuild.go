package cache

import (
	"context"
	"crypto/rand"
	"errors"
	"time"
)

// A rebuild must not lose a key that is created while it runs:
//
//  1. It puts a claim in the filter's place. From then on, Announce appends new
//     keys to the claim.
//  2. It lists the source's keys, which covers those announced before step 1.
//  3. It swaps the claim for the bitmap, and adds the appended keys. If the claim
//     was lost meanwhile, so were they, and the bitmap is thrown away.

const (
	probes     = 7  // bits set by each key, as in scripts/lib_filter.lua
	bitsPerKey = 12 // when full, which gives 0.33% false positives
	minBits    = 1 << 17
	maxBits    = 1 << 28

	// filterTTL bounds how long a row that was written behind Roster's back stays hidden.
	filterTTL = time.Hour
	// claimTTL, renewed with each page of keys, frees the claim of a dead process.
	claimTTL = 15 * time.Second
)

var (
	filterClaimScript   = script("lib_server", "lib_filter", "filter_claim")
	filterRenewScript   = script("lib_filter", "filter_renew")
	filterPublishScript = script("lib_filter", "filter_publish")

	errClaimLost    = errors.New("the filter's key was lost during the rebuild")
	errOtherRebuild = errors.New("another process is rebuilding the filter")
)

// awaitRebuild starts a rebuild if one is due, and reports whether it waited. A
// small filter is back in milliseconds, so readers give each rebuild one Redis
// timeout before they go on to the source.
func (f *filter) awaitRebuild(ctx context.Context) (waited bool) {
	f.mu.Lock()
	if !f.running && !time.Now().Before(f.nextRebuild) {
		f.startRebuild()
	}
	rebuilding := f.rebuilding
	f.mu.Unlock()
	if rebuilding.Err() != nil {
		return false
	}
	select {
	case <-rebuilding.Done():
	case <-ctx.Done():
	}
	return true
}

// startRebuild needs f.mu held.
func (f *filter) startRebuild() {
	rebuilding, release := context.WithTimeout(f.tasks.ctx, f.link.timeout)
	f.running, f.rebuilding = true, rebuilding
	f.tasks.start(func(ctx context.Context) {
		defer release()
		began := time.Now()
		err := f.rebuild(ctx)
		// A Redis that keeps evicting the filter must not keep the source scanning.
		pause := min(10*time.Since(began), time.Minute)
		if err != nil {
			pause = max(pause, time.Second)
			if ctx.Err() == nil && !errors.Is(err, errOtherRebuild) {
				f.link.warn("the Bloom filter could not be rebuilt", err)
			}
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		f.running, f.nextRebuild = false, time.Now().Add(pause)
	})
}

func (f *filter) rebuild(ctx context.Context) error {
	claim, err := f.claim(ctx)
	if err != nil || claim == "ready" {
		return err
	}
	var found []fingerprint
	err = f.keys(ctx, func(page []string) error {
		for _, key := range page {
			found = append(found, fingerprintOf(key))
		}
		return f.renew(ctx, claim, claimTTL)
	})
	if err == nil {
		err = f.publish(ctx, claim, found)
	}
	if err != nil {
		// Give the claim up. If that fails too, it expires.
		_ = f.renew(context.WithoutCancel(ctx), claim, 0)
		return err
	}
	f.rebuilds.Add(1)
	return nil
}

// claim returns this process's claim, or "ready" if another has done the work.
func (f *filter) claim(ctx context.Context) (claim string, err error) {
	token, giveUpAt := rand.Text(), time.Now().Add(f.link.timeout)
	for {
		err = f.link.attempt(ctx, func(ctx context.Context) (err error) {
			claim, err = filterClaimScript.Run(ctx, f.link.client, []string{f.key}, token, claimTTL.Milliseconds()).Text()
			return err
		})
		if err != nil || claim != "taken" {
			return claim, err
		}
		if time.Now().After(giveUpAt) || !sleep(ctx, 10*time.Millisecond) {
			return "", errOtherRebuild
		}
	}
}

func (f *filter) renew(ctx context.Context, claim string, ttl time.Duration) error {
	var held bool
	err := f.link.attempt(ctx, func(ctx context.Context) (err error) {
		held, err = filterRenewScript.Run(ctx, f.link.client, []string{f.key}, claim, ttl.Milliseconds()).Bool()
		return err
	})
	if err == nil && !held {
		return errClaimLost
	}
	return err
}

func (f *filter) publish(ctx context.Context, claim string, found []fingerprint) error {
	bitmap, room := newBitmap(found)
	var held bool
	err := f.link.insist(ctx, func(ctx context.Context) (err error) {
		held, err = filterPublishScript.Run(ctx, f.link.client, []string{f.key}, claim, bitmap, room, filterTTL.Milliseconds()).Bool()
		return err
	})
	if err == nil && !held {
		return errClaimLost
	}
	return err
}

// newBitmap leaves room for at least as many keys again. Past maxBits, false
// positives rise instead.
func newBitmap(found []fingerprint) (bitmap []byte, room int) {
	bits := minBits
	for bits < maxBits && bits/bitsPerKey < 2*len(found) {
		bits *= 2
	}
	bitmap = make([]byte, bits/8)
	for _, f := range found {
		for i := range uint32(probes) {
			bit := (f.start + i*f.step) % uint32(bits)
			bitmap[bit/8] |= 0x80 >> (bit % 8) // Redis counts from the high bit
		}
	}
	return bitmap, max(bits/bitsPerKey-len(found), len(found))
}
