package app

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"roster/internal/limits"
	"roster/internal/password"
)

// Config is every flag of the service.
type Config struct {
	Listen         string   `group:"Serving" default:"127.0.0.1:8080" help:"Address to serve on."`
	BaseURL        string   `group:"Serving" name:"base-url" placeholder:"URL" help:"Public address, for links in mail and the trusted origin; https makes cookies Secure. Default: from --listen."`
	TrustedProxies []string `group:"Serving" default:"loopback" help:"Addresses or networks whose X-Forwarded-For counts; loopback, or none."`
	CORSOrigins    []string `group:"Serving" name:"cors-origins" placeholder:"ORIGIN" help:"Origins whose scripts may call the JSON API."`
	MetricsListen  string   `group:"Serving" placeholder:"ADDRESS" help:"Address for Prometheus /metrics. Default: off."`

	DataDir     string        `group:"Stores" default:"./data" help:"Folder for the embedded stores, and for mail without --smtp."`
	Redis       string        `group:"Stores" placeholder:"URL" help:"Redis, as redis://user:password@host:6379/0. Needs --mysql. Default: embedded."`
	MySQL       string        `group:"Stores" name:"mysql" placeholder:"DSN" help:"MySQL, as user:password@tcp(host:3306)/database. Needs --redis."`
	RedisMode   string        `group:"Stores" default:"single" enum:"single,sentinel,cluster" help:"single, sentinel or cluster."`
	CacheRedis  string        `group:"Stores" placeholder:"URL" help:"A separate, evictable Redis for this installation's profile cache. Default: the same as --redis."`
	Durability  string        `group:"Stores" default:"redis" enum:"redis,replica,backup" help:"What a write waits for: redis, replica or backup. Embedded is always backup."`
	Replicas    int           `group:"Stores" placeholder:"N" help:"How many replicas must confirm, with --durability replica: all that could be promoted. Default: the most that were ever seen at once."`
	LockTimeout time.Duration `group:"Stores" default:"5s" help:"How long a username's lock may be held before it is taken over."`
	KeepEvents  time.Duration `group:"Stores" default:"2160h" help:"How long the backup keeps the event of each change."`

	Argon2Memory      uint32 `group:"Passwords" name:"argon2-memory" env:"ROSTER_ARGON2_MEMORY" default:"19456" help:"Memory of one argon2id hash, in KiB."`
	Argon2Time        uint32 `group:"Passwords" name:"argon2-time" env:"ROSTER_ARGON2_TIME" default:"2" help:"Passes of one argon2id hash."`
	PasswordMinLength int    `group:"Passwords" default:"15" help:"Fewest characters in a new password; at least 8."`

	SMTP     string `group:"Mail" name:"smtp" placeholder:"URL" help:"Mail server, as smtp:// or smtps://. Default: .eml files in <data-dir>/mail."`
	MailFrom string `group:"Mail" placeholder:"ADDRESS" help:"Sender of mail. Needed with --smtp."`

	Limits limits.Config `group:"Rate limits, each COUNT/PERIOD or off" embed:"" prefix:"limit-"`
}

// Defaults returns the Config that no flags give.
func Defaults() Config {
	var config Config
	parser := kong.Must(&config)
	context, err := kong.Trace(parser, nil)
	if err == nil {
		err = context.ApplyDefaults()
	}
	if err != nil {
		panic(err)
	}
	return config
}

func (c Config) embedded() bool { return c.Redis == "" }

func (c Config) hashParams() password.Params {
	return password.Params{MemoryKiB: c.Argon2Memory, Time: c.Argon2Time}
}

func (c Config) check() error {
	switch {
	case (c.Redis == "") != (c.MySQL == ""):
		return errors.New("give both --redis and --mysql, or neither for the embedded stores")
	case c.embedded() && (c.Durability == "replica" || c.RedisMode != "single"):
		return errors.New("--durability replica and --redis-mode need --redis and --mysql")
	case c.Replicas < 0:
		return errors.New("--replicas must not be negative")
	case c.LockTimeout < 10*time.Millisecond:
		return errors.New("--lock-timeout must be at least 10ms")
	case c.KeepEvents < time.Second:
		return errors.New("--keep-events must be at least 1s")
	case c.PasswordMinLength < 8 || c.PasswordMinLength > password.MaxLength:
		return fmt.Errorf("--password-min-length must be from 8 to %d", password.MaxLength)
	case c.Argon2Memory < 8 || c.Argon2Time < 1:
		return errors.New("--argon2-memory must be at least 8, and --argon2-time at least 1")
	case c.Limits.WrongPasswords < 0:
		return errors.New("--limit-wrong-passwords must not be negative")
	}
	return nil
}

// site is the parsed form of the flags that say how Roster is reached.
type site struct {
	baseURL        *url.URL
	trustedProxies []netip.Prefix
	corsOrigins    []string
}

func (c Config) parseSite() (site, error) {
	var s site
	base := c.BaseURL
	if base == "" {
		host, port, err := net.SplitHostPort(c.Listen)
		if err != nil {
			return s, fmt.Errorf("--listen must be like 127.0.0.1:8080: %w", err)
		}
		if host == "" || net.ParseIP(host).IsUnspecified() {
			host = "localhost"
		}
		base = "http://" + net.JoinHostPort(host, port)
	}
	var err error
	if s.baseURL, err = parseOrigin("--base-url", base); err != nil {
		return s, err
	}
	for _, typed := range c.CORSOrigins {
		origin, err := parseOrigin("--cors-origins", typed)
		if err != nil {
			return s, err
		}
		s.corsOrigins = append(s.corsOrigins, origin.String())
	}
	for _, typed := range c.TrustedProxies {
		networks, err := parseProxy(strings.TrimSpace(typed))
		if err != nil {
			return s, fmt.Errorf("--trusted-proxies: %q is not an address, a network like 10.0.0.0/8, loopback or none", typed)
		}
		s.trustedProxies = append(s.trustedProxies, networks...)
	}
	return s, nil
}

// parseOrigin gives an origin as a browser would send it.
func parseOrigin(flag, typed string) (*url.URL, error) {
	origin, err := url.Parse(strings.ToLower(strings.TrimSuffix(strings.TrimSpace(typed), "/")))
	if err != nil || origin.Hostname() == "" || *origin != (url.URL{Scheme: origin.Scheme, Host: origin.Host}) {
		return nil, fmt.Errorf("%s must be like https://example.com, with no path, and is %q", flag, typed)
	}
	defaultPort, known := map[string]string{"http": ":80", "https": ":443"}[origin.Scheme]
	if !known {
		return nil, fmt.Errorf("%s must start with http:// or https://, and is %q", flag, typed)
	}
	origin.Host = strings.TrimSuffix(origin.Host, defaultPort)
	return origin, nil
}

func parseProxy(typed string) ([]netip.Prefix, error) {
	switch {
	case typed == "none" || typed == "":
		return nil, nil
	case typed == "loopback":
		return []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128")}, nil
	case strings.Contains(typed, "/"):
		network, err := netip.ParsePrefix(typed)
		return []netip.Prefix{network.Masked()}, err
	}
	address, err := netip.ParseAddr(typed)
	return []netip.Prefix{netip.PrefixFrom(address, address.BitLen())}, err
}
