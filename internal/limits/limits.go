// Package limits keeps rate limits in Redis, so that all instances share them.
package limits

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/go-redis/redis_rate/v10"
	"github.com/redis/go-redis/v9"

	"roster/models"
)

// Rate allows Count events at once, and as many again over each Period. The
// zero Rate allows everything.
type Rate struct {
	Count  int
	Period time.Duration
}

// UnmarshalText reads "20/1h", "20/h" or "off".
func (r *Rate) UnmarshalText(text []byte) error {
	if string(text) == "off" {
		*r = Rate{}
		return nil
	}
	countText, periodText, _ := strings.Cut(string(text), "/")
	if len(periodText) == 1 {
		periodText = "1" + periodText
	}
	count, countErr := strconv.Atoi(countText)
	period, periodErr := time.ParseDuration(periodText)
	if countErr != nil || periodErr != nil || count < 1 || period < time.Second {
		return fmt.Errorf("%q is not a rate: give a count and a period of at least 1s, as in 20/1h, or off", text)
	}
	*r = Rate{count, period}
	return nil
}

// Config is the limits' flags.
type Config struct {
	SignUps        Rate `name:"signups" default:"20/1h" placeholder:"20/1h" help:"Sign-ups from one client address."`
	SignIns        Rate `name:"signins" default:"100/10m" placeholder:"100/10m" help:"Sign-ins from one client address."` //nolint:misspell // the flag's name
	NameChecks     Rate `default:"120/1m" placeholder:"120/1m" help:"Name checks from one client address."`
	Challenges     Rate `default:"120/1m" placeholder:"120/1m" help:"Passkey challenges for one client address. The sign-in page asks for one."`
	Mails          Rate `default:"20/1h" placeholder:"20/1h" help:"Requests for mail from one client address."`
	AccountMails   Rate `default:"5/1h" placeholder:"5/1h" help:"Requests for mail for one account, or to one email address."`
	WrongPasswords int  `default:"10" help:"Wrong passwords, or wrong codes, for one account before delays start; 0 turns them off."`
}

// Limiter counts events. Its errors have models.CodeRateLimited or models.CodeUnavailable.
type Limiter struct {
	Config
	client redis.UniversalClient
	rates  *redis_rate.Limiter
}

// New returns a Limiter that counts in client.
func New(client redis.UniversalClient, config Config) *Limiter {
	return &Limiter{Config: config, client: client, rates: redis_rate.NewLimiter(client)}
}

// Allow counts one event of the named kind for a subject, such as a [Network].
func (l *Limiter) Allow(ctx context.Context, kind string, rate Rate, subject string) error {
	if rate.Count == 0 {
		return nil
	}
	limit := redis_rate.Limit{Rate: rate.Count, Burst: rate.Count, Period: rate.Period}
	key := "roster:" + kind + ":" + digest(subject)
	result, err := l.rates.Allow(ctx, key, limit)
	// A count runs out within its period, give or take rounding. If this one would
	// take longer, Redis's clock went back, and the count starts again.
	if err == nil && result.ResetAfter > rate.Period+time.Second {
		if err = l.rates.Reset(ctx, key); err == nil {
			result, err = l.rates.Allow(ctx, key, limit)
		}
	}
	if err != nil {
		return unavailable(err)
	}
	if result.Allowed == 0 {
		return limited(result.RetryAfter)
	}
	return nil
}

// Network names the client at an address. One IPv6 customer has a whole /64.
func Network(address netip.Addr) string {
	if address = address.Unmap(); !address.Is6() {
		return address.String()
	}
	return netip.PrefixFrom(address, 64).Masked().String()
}

// digest keeps emails out of the keys, and bounds their length.
func digest(subject string) string {
	sum := sha256.Sum256([]byte(subject))
	return hex.EncodeToString(sum[:12])
}

func limited(wait time.Duration) error {
	return &models.Error{
		Code:       models.CodeRateLimited,
		Detail:     "Too many attempts. Wait, and then try again.",
		RetryAfter: wait.Truncate(time.Second) + time.Second,
	}
}

func isFull(err error) bool {
	return redis.HasErrorPrefix(err, "OOM")
}

func unavailable(err error) error {
	return models.Unavailable(fmt.Errorf("rate limit: %w", err))
}
