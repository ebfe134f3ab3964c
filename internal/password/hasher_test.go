package password

import (
	"context"
	"errors"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"roster/models"
)

var cheap = Params{MemoryKiB: 16, Time: 2}

const (
	composed   = "caf\u00e9 au lait, no sugar"
	decomposed = "cafe\u0301 au lait, no sugar"
)

func mustHash(t *testing.T, h *Hasher, password string) string {
	t.Helper()
	hash, err := h.Hash(t.Context(), password)
	if err != nil {
		t.Fatal(err)
	}
	return hash
}

func mustVerify(t *testing.T, h *Hasher, password, hash string) Match {
	t.Helper()
	match, err := h.Verify(t.Context(), password, hash)
	if err != nil {
		t.Fatal(err)
	}
	return match
}

func TestHashIsASaltedPHCString(t *testing.T) {
	h := NewHasher(Default)
	hash := mustHash(t, h, composed)
	if !regexp.MustCompile(`^\$argon2id\$v=19\$m=19456,t=2,p=1\$[\w+/]{22}\$[\w+/]{43}$`).MatchString(hash) {
		t.Errorf("hash = %s", hash)
	}
	if hash == mustHash(t, h, composed) {
		t.Error("two hashes share a salt")
	}
}

func TestVerifyOwnHash(t *testing.T) {
	h := NewHasher(cheap)
	long := strings.Repeat("密", 30)
	for _, c := range []struct {
		name, set, typed string
		want             bool
	}{
		{"same", composed, composed, true},
		{"set decomposed", decomposed, composed, true},
		{"typed decomposed", composed, decomposed, true},
		{"never trimmed", composed, composed + " ", false},
		{"never cut", long, long[:72], false},
	} {
		if got := mustVerify(t, h, c.typed, mustHash(t, h, c.set)); got != (Match{OK: c.want}) {
			t.Errorf("%s: got %+v", c.name, got)
		}
	}
}

func TestUnknownNameCostsAWrongPassword(t *testing.T) {
	h := NewHasher(cheap)
	known := mustHash(t, h, "something else")
	for password, want := range map[string]uint64{composed: 1, decomposed: 2, "": 1} {
		for _, hash := range []string{known, ""} {
			before := h.Stats().Hashes
			if mustVerify(t, h, password, hash).OK {
				t.Errorf("%q matches %q", password, hash)
			}
			if got := h.Stats().Hashes - before; got != want {
				t.Errorf("%q against %q took %d hashes, want %d", password, hash, got, want)
			}
		}
	}
}

func TestOnlyWeakerHashesAreUpgraded(t *testing.T) {
	for params, want := range map[Params]bool{{8, 2}: true, {16, 1}: true, {16, 2}: false, {32, 3}: false} {
		match := mustVerify(t, NewHasher(cheap), composed, mustHash(t, NewHasher(params), composed))
		if !match.OK || (match.Upgraded != "") != want {
			t.Errorf("%+v: got %+v", params, match)
		}
	}
}

func TestDamagedHashIsNotAWrongPassword(t *testing.T) {
	if _, err := NewHasher(cheap).Verify(t.Context(), composed, "$argon2id$v=19$m=8"); err == nil {
		t.Error("no error")
	}
}

// occupied returns a Hasher that has no free core.
func occupied(t *testing.T) *Hasher {
	h := NewHasher(cheap)
	for range runtime.GOMAXPROCS(0) {
		if err := h.takeCore(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	return h
}

func TestQueueGivesUpAfterThreeSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := occupied(t)
		start := time.Now()
		_, hashErr := h.Hash(t.Context(), composed)
		_, verifyErr := h.Verify(t.Context(), composed, "")
		if models.CodeOf(hashErr) != models.CodeBusy || models.CodeOf(verifyErr) != models.CodeBusy {
			t.Errorf("errors: %v, %v", hashErr, verifyErr)
		}
		if waited := time.Since(start); waited != 2*3*time.Second || h.Stats() != (Stats{Refused: 2}) {
			t.Errorf("waited %v, stats %+v", waited, h.Stats())
		}
	})
}

func TestQueueIsInOrderAndDropsTheCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := occupied(t)
		gone, leave := context.WithCancel(t.Context())
		go func() {
			if _, err := h.Hash(gone, composed); !errors.Is(err, context.Canceled) {
				t.Errorf("cancelled: %v", err)
			}
		}()
		served := make(chan int, 5)
		for place := range cap(served) {
			synctest.Wait()
			go func() {
				if h.takeCore(t.Context()) == nil {
					served <- place
				}
			}()
		}
		leave()
		synctest.Wait()
		if got := h.Stats(); got != (Stats{Waiting: 5}) {
			t.Errorf("stats %+v", got)
		}
		for want := range cap(served) {
			h.cores.Release(1)
			if got := <-served; got != want {
				t.Errorf("served %d, want %d", got, want)
			}
		}
	})
}

func BenchmarkHash(b *testing.B) {
	h := NewHasher(Default)
	for b.Loop() {
		if _, err := h.Hash(b.Context(), composed); err != nil {
			b.Fatal(err)
		}
	}
}
