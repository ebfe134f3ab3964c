package app

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// With these, a dead Redis is reported at once, and a hung one within about four
// seconds. Options in the URL take precedence.
const (
	redisDialTimeout = time.Second
	redisTimeout     = 2 * time.Second
	redisRetries     = 1
	redisPoolSize    = 64
)

var errReplicaReads = errors.New("its URL asks for reads from replicas, which may lack accounts: remove read_only, replica_only and the route_ options")

// openRedis returns a client, which connects when first used, and the servers'
// addresses, which are safe to print.
func openRedis(flag, mode, url string) (redis.UniversalClient, string, error) {
	open := map[string]func(string) (redis.UniversalClient, []string, error){
		"single": openSingle, "sentinel": openSentinel, "cluster": openCluster,
	}[mode]
	url = strings.TrimSpace(url)
	client, addresses, err := open(url)
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", flag, err)
	}
	if strings.HasPrefix(strings.ToLower(url), "rediss:") {
		// Otherwise the first handshake reads the system's certificates, which on
		// a busy processor outlasts redisDialTimeout. It still reports a failure.
		_, _ = x509.SystemCertPool()
	}
	return client, strings.Join(addresses, ", "), nil
}

// badURL withholds the parser's words if they could quote a password.
func badURL(url string, err error) error {
	const want = "not a URL like redis://user:password@host:6379/0"
	if strings.Count(url, ":") > 2 || strings.Contains(url, "@") || strings.Contains(url, "password") {
		return errors.New(want + " (check its options, and percent-encode the password)")
	}
	return fmt.Errorf("%s: %w", want, err)
}

func noMaintenanceNotices() *maintnotifications.Config {
	return &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
}

func openSingle(url string) (redis.UniversalClient, []string, error) {
	o, err := redis.ParseURL(url)
	if err != nil {
		return nil, nil, badURL(url, err)
	}
	o.DialTimeout, o.DialerRetries = cmp.Or(o.DialTimeout, redisDialTimeout), cmp.Or(o.DialerRetries, 1)
	o.ReadTimeout, o.MaxRetries = cmp.Or(o.ReadTimeout, redisTimeout), cmp.Or(o.MaxRetries, redisRetries)
	o.PoolSize, o.PoolTimeout = cmp.Or(o.PoolSize, redisPoolSize), cmp.Or(o.PoolTimeout, redisTimeout)
	o.ContextTimeoutEnabled, o.MaintNotificationsConfig = true, noMaintenanceNotices()
	return redis.NewClient(o), []string{o.Addr}, nil
}

func openSentinel(url string) (redis.UniversalClient, []string, error) {
	o, err := redis.ParseFailoverURL(url)
	switch {
	case err != nil:
		return nil, nil, badURL(url, err)
	case o.MasterName == "":
		return nil, nil, errors.New("--redis-mode sentinel needs a URL like redis://sentinel1:26379?master_name=NAME&addr=sentinel2:26379")
	case o.ReplicaOnly || o.RouteByLatency || o.RouteRandomly || o.UseDisconnectedReplicas:
		return nil, nil, errReplicaReads
	}
	o.DialTimeout, o.DialerRetries = cmp.Or(o.DialTimeout, redisDialTimeout), cmp.Or(o.DialerRetries, 1)
	o.ReadTimeout, o.MaxRetries = cmp.Or(o.ReadTimeout, redisTimeout), cmp.Or(o.MaxRetries, redisRetries)
	o.PoolSize, o.PoolTimeout = cmp.Or(o.PoolSize, redisPoolSize), cmp.Or(o.PoolTimeout, redisTimeout)
	o.ContextTimeoutEnabled = true
	return redis.NewFailoverClient(o), o.SentinelAddrs, nil
}

func openCluster(url string) (redis.UniversalClient, []string, error) {
	o, err := redis.ParseClusterURL(url)
	switch {
	case err != nil:
		return nil, nil, badURL(url, err)
	case o.ReadOnly || o.RouteByLatency || o.RouteRandomly:
		return nil, nil, errReplicaReads
	}
	o.DialTimeout, o.DialerRetries = cmp.Or(o.DialTimeout, redisDialTimeout), cmp.Or(o.DialerRetries, 1)
	o.ReadTimeout, o.MaxRedirects = cmp.Or(o.ReadTimeout, redisTimeout), cmp.Or(o.MaxRedirects, redisRetries+1)
	o.PoolSize, o.PoolTimeout = cmp.Or(o.PoolSize, redisPoolSize), cmp.Or(o.PoolTimeout, redisTimeout)
	// A dead primary sends no redirection, so only a reload finds its successor.
	o.ClusterStateReloadInterval = cmp.Or(o.ClusterStateReloadInterval, time.Second)
	o.ContextTimeoutEnabled, o.MaintNotificationsConfig = true, noMaintenanceNotices()
	return redis.NewClusterClient(o), o.Addrs, nil
}
