package cache

import (
	"testing"

	"github.com/redis/go-redis/v9"
)

func TestStaleFill(t *testing.T) {
	for _, tt := range []struct {
		name, before string
		lease        bool
		next         string
		outcome      Outcome
	}{
		{"a value without a lease", "v1", false, "v1", Hit},
		{"a value with a lease", "v1", true, "v2", Loaded},
		{"absence without a lease", "", false, "", AbsentHit},
		{"absence with a lease", "", true, "v2", Loaded},
	} {
		t.Run(tt.name, func(t *testing.T) {
			onBothRedises(t, func(t *testing.T, client *redis.Client) {
				m, config := newMemory(), patient(Defended())
				if tt.before != "" {
					m.set("a", tt.before)
				}
				config.Lease, config.BloomFilter = tt.lease, false
				reader, writer := open(t, client, m, config), open(t, client, m, config)

				loading := hold(&m.afterLoad)
				slow := getLater(t.Context(), reader, "a")
				loading.await(t, 1)
				write(t, writer, m, "a", "v2")
				loading.open()
				must(t, (<-slow).err)
				expect(t, writer, "a", tt.next, tt.outcome)
			})
		})
	}
}

func TestLaterLeaseDoesNotServeAnEarlierReader(t *testing.T) {
	m, config := newMemory("a", "v1"), plain()
	config.Lease = true
	c := open(t, embeddedRedis(t), m, config)
	first := hold(&m.afterLoad)
	early := getLater(t.Context(), c, "a")
	first.await(t, 1)
	write(t, c, m, "a", "v2")
	second := hold(&m.afterLoad)
	late := getLater(t.Context(), c, "a")
	second.await(t, 1)

	first.open()
	<-early
	second.open()
	<-late
	expect(t, c, "a", "v2", Hit)
}

func TestRepeatedLeaseCallCannotReviveALease(t *testing.T) {
	client := realRedis(t)
	take := func() string {
		reply, err := leaseScript.Run(t.Context(), client, []string{"lease"}, "token", 60_000).StringSlice()
		must(t, err)
		return reply[0]
	}
	first := take()
	if take() != first {
		t.Error("a retry lost its lease")
	}
	must(t, client.Del(t.Context(), "lease").Err())
	if take() == first {
		t.Error("a revoked lease came back")
	}
}

func TestReadAfterAnUpdateDoesNotTakeAnOlderFlightsValue(t *testing.T) {
	client, m := embeddedRedis(t), newMemory("a", "v1")
	reader, writer := open(t, client, m, patient(Defended())), open(t, client, m, patient(Defended()))
	loading := hold(&m.afterLoad)
	getLater(t.Context(), reader, "a")
	loading.await(t, 1)
	write(t, writer, m, "a", "v2")
	joiner := getLater(t.Context(), reader, "a")
	awaitArrivals(t, reader, 2)
	loading.open()
	if got := <-joiner; got.Value != "v2" {
		t.Errorf("got %+v", got)
	}
}
