package app

import (
	"errors"
	"fmt"
	"time"

	"github.com/alecthomas/kong"

	"roster/internal/admission"
	"roster/internal/brand"
	"roster/internal/limits"
	"roster/internal/password"
)

// Config is every flag of the service.
type Config struct {
	Listen         string   `group:"Serving" default:"127.0.0.1:8080" help:"Address to serve on."`
	BaseURL        string   `group:"Serving" name:"base-url" placeholder:"URL" help:"Public address, which may have a path, for links and the trusted origin; https makes cookies Secure. Default: from --listen."`
	CookieDomain   string   `group:"Serving" placeholder:"DOMAIN" help:"Share the sign-in with the subdomains of this domain. Default: only the host of --base-url."`
	TrustedProxies []string `group:"Serving" default:"loopback" help:"Addresses or networks whose X-Forwarded-For counts; loopback, or none."`
	CORSOrigins    []string `group:"Serving" name:"cors-origins" placeholder:"ORIGIN" help:"Origins whose scripts may call the JSON API."`
	MetricsListen  string   `group:"Serving" placeholder:"ADDRESS" help:"Address for Prometheus /metrics. Default: off."`

	Brand     brand.Config     `group:"Your site" embed:""`
	Admission admission.Config `group:"Who may join" embed:""`

	RenameEvery    string   `group:"Support and apps" default:"720h" placeholder:"DURATION" help:"How often users may change their own name, or off. Default: 720h."`
	AdminTokens    []string `group:"Support and apps" placeholder:"NAME=SECRET" help:"Who may call the admin API. A secret has at least 32 characters. Default: no admin API."`
	WebhookURL     string   `group:"Support and apps" name:"webhook-url" placeholder:"URL" help:"Where to send each event, as a Standard Webhook. Default: nowhere."`
	WebhookSecrets []string `group:"Support and apps" placeholder:"SECRET" help:"Secrets, each whsec_ and base64. Each signs every webhook."`

	DataDir     string        `group:"Stores" default:"./data" help:"Folder for the embedded stores, and for mail without --smtp."`
	Redis       string        `group:"Stores" placeholder:"URL" help:"Redis, as redis://user:password@host:6379/0. Needs --mysql. Default: embedded."`
	MySQL       string        `group:"Stores" name:"mysql" placeholder:"DSN" help:"MySQL, as user:password@tcp(host:3306)/database. Needs --redis."`
	RedisMode   string        `group:"Stores" default:"single" enum:"single,sentinel,cluster" help:"single, sentinel or cluster."`
	CacheRedis  string        `group:"Stores" placeholder:"URL" help:"A separate, evictable Redis for this installation's profile cache. Default: the same as --redis."`
	Durability  string        `group:"Stores" default:"redis" enum:"redis,replica,backup" help:"What a write waits for: redis, replica or backup. Embedded is always backup."`
	Replicas    int           `group:"Stores" placeholder:"N" help:"How many replicas must confirm, with --durability replica: all that could be promoted. Default: the most that were ever seen at once."`
	LockTimeout time.Duration `group:"Stores" default:"5s" help:"How long a username's lock may be held before it is taken over."`
	KeepEvents  time.Duration `group:"Stores" default:"2160h" help:"How long the backup keeps the event of each change."`

	Argon2Memory      uint32   `group:"Passwords" name:"argon2-memory" env:"ROSTER_ARGON2_MEMORY" default:"19456" help:"Memory of one argon2id hash, in KiB."`
	Argon2Time        uint32   `group:"Passwords" name:"argon2-time" env:"ROSTER_ARGON2_TIME" default:"2" help:"Passes of one argon2id hash."`
	PasswordMinLength int      `group:"Passwords" default:"15" help:"Fewest characters in a new password; at least 8."`
	SecretKeys        []string `group:"Passwords" placeholder:"KEY" help:"Keys of 32 bytes in base64. The first seals authenticator apps' secrets, and all open them. Default: embedded, one that is kept in the data folder; otherwise none, and no such apps."`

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
