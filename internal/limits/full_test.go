package limits

import (
	"fmt"
	"testing"
	"time"

	"roster/internal/testenv"
	"roster/models"
)

func onFullRedis(t *testing.T, config Config) *Limiter {
	client := testenv.RedisClient(t, testenv.Redis(t))
	if err := client.ConfigSet(t.Context(), "maxmemory", "1").Err(); err != nil {
		t.Fatal(err)
	}
	return New(client, config)
}

func passwordIs(right bool) func() (bool, error) {
	return func() (bool, error) { return right, nil }
}

func TestFullRedisConfirmsAndCountsWrongPasswords(t *testing.T) {
	l := onFullRedis(t, Config{WrongPasswords: 3})
	for i, right := range []bool{true, false, true, false, false} {
		if got, err := l.Confirm(t.Context(), "ann", fmt.Sprint("network", i), passwordIs(right)); got.Right != right || err != nil {
			t.Fatalf("a password that is %v gave %v, %v", right, got, err)
		}
	}
	keys := l.client.Keys(t.Context(), "*").Val()
	if len(keys) != 1 {
		t.Fatalf("want one count, whatever the network: %v", keys)
	}
	count := l.client.HGetAll(t.Context(), keys[0]).Val()
	if count["wrong"] != "3" || count["until"] == "" || l.client.TTL(t.Context(), keys[0]).Val() <= 0 {
		t.Errorf("want three wrong passwords, a delay and a TTL: %v", count)
	}
}

func TestFullRedisKeepsADelayAfterTheClockWentBack(t *testing.T) {
	l := onFullRedis(t, Config{WrongPasswords: 1})
	const plant = `redis.call('DEL', KEYS[1]) return redis.call('HSET', KEYS[1], 'wrong', 1, 'until', ARGV[1])`
	key := "rate:roster:guesses:{" + digest("ann") + "}"
	if err := l.client.Eval(t.Context(), plant, []string{key}, time.Now().Add(time.Hour).UnixMilli()).Err(); err != nil {
		t.Fatal(err)
	}
	_, err := l.Confirm(t.Context(), "ann", "home", passwordIs(true))
	(&rig{t: t}).wantWait(err, firstDelay)
}

func TestFullRedisTellsStrangersNothingAndKeepsNothingForThem(t *testing.T) {
	l := onFullRedis(t, Config{WrongPasswords: 3})
	for _, right := range []bool{true, false} {
		if got, err := l.Guess(t.Context(), "ann", "away", passwordIs(right)); got.Right || models.CodeOf(err) != models.CodeUnavailable {
			t.Errorf("a password that is %v gave %v, %v", right, got, err)
		}
	}
	if keys := l.client.Keys(t.Context(), "*").Val(); len(keys) > 0 {
		t.Errorf("Redis grew: %v", keys)
	}
}

func TestConfirmCoversOnlyAFullRedis(t *testing.T) {
	l := onFullRedis(t, Config{WrongPasswords: 3})
	full := l.Allow(t.Context(), "sign-ins", Rate{1, time.Hour}, "home")
	if !l.ConfirmCovers(full) || l.ConfirmCovers(limited(time.Second)) {
		t.Errorf("want only this error to be covered: %v", full)
	}
	if l.WrongPasswords = 0; l.ConfirmCovers(full) {
		t.Error("with the delays off, nothing would limit the guessing")
	}
}

// If only the wrong password failed here, guessing would be free.
func TestRedisThatTakesNoWritesConfirmsNothing(t *testing.T) {
	l := New(testenv.RedisClient(t, testenv.Redis(t, "--min-replicas-to-write", "1")), Config{WrongPasswords: 3})
	for _, right := range []bool{true, false} {
		if got, err := l.Confirm(t.Context(), "ann", "home", passwordIs(right)); got.Right || models.CodeOf(err) != models.CodeUnavailable {
			t.Errorf("a password that is %v gave %v, %v", right, got, err)
		}
	}
}
