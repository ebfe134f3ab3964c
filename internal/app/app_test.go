package app_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"roster/internal/accounts"
	"roster/internal/app"
	"roster/internal/apptest"
	"roster/internal/servers"
	"roster/internal/testenv"
	"roster/models"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(line)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func (b *logBuffer) logger() *slog.Logger { return slog.New(slog.NewTextHandler(b, nil)) }

func register(ctx context.Context, a *app.App, name string) error {
	_, err := a.Accounts.Register(ctx, accounts.Caller{Local: true},
		accounts.Registration{Username: name, Email: name + "@example.com", Password: "granite walrus lantern orbit", IdempotencyKey: name})
	return err
}

// closedAddress is a port that is set aside, with nothing listening on it.
func closedAddress(t *testing.T) string {
	port, err := servers.ReservePort()
	if err != nil {
		t.Fatal(err)
	}
	return port.Addr()
}

func wantRefusal(t *testing.T, config app.Config, want string) {
	t.Helper()
	var log logBuffer
	a, err := app.Open(t.Context(), config, log.logger())
	if err == nil {
		a.Close()
		t.Fatalf("it started; want %q", want)
	}
	if !strings.Contains(err.Error(), want) || strings.Contains(err.Error()+log.String(), "s3cret") {
		t.Errorf("got %q, want %q and no password", err, want)
	}
}

func TestBadConfigurationIsNamedWithoutPasswords(t *testing.T) {
	nowhere := closedAddress(t)
	url, dsn := "redis://:s3cret@"+nowhere, "root:s3cret@tcp("+nowhere+")/roster"
	stores := func(mode, redis, mysql string) func(*app.Config) {
		return func(c *app.Config) { c.RedisMode, c.Redis, c.MySQL = mode, redis, mysql }
	}
	for name, test := range map[string]struct {
		change func(*app.Config)
		want   string
	}{
		"one store":            {stores("single", url, ""), "both --redis and --mysql"},
		"unreachable Redis":    {stores("single", url, dsn), "Redis at " + nowhere},
		"unreachable cluster":  {stores("cluster", url, dsn), "Redis at " + nowhere},
		"unreachable sentinel": {stores("sentinel", url+"?master_name=m", dsn), "Redis at " + nowhere},
		"no scheme":            {stores("single", nowhere, dsn), "--redis: not a URL"},
		"slash in password":    {stores("single", "redis://user:1/s3cret@"+nowhere, dsn), "--redis: not a URL"},
		"URL for a DSN":        {stores("single", url, "mysql://root:s3cret@"+nowhere+"/roster"), "--mysql: not a DSN"},
		"DSN without host":     {stores("single", url, "root:s3cret/roster"), "--mysql: not a DSN"},
		"DSN without database": {stores("single", url, "root:s3cret@tcp("+nowhere+")/"), "--mysql: not a DSN"},
		"no master name":       {stores("sentinel", url, dsn), "master_name"},
		"sentinel replicas":    {stores("sentinel", url+"?master_name=m&replica_only=true", dsn), "reads from replicas"},
		"cluster replicas":     {stores("cluster", url+"?route_randomly=true", dsn), "reads from replicas"},
		"embedded replica":     {func(c *app.Config) { c.Durability = "replica" }, "need --redis"},
		"short passwords":      {func(c *app.Config) { c.PasswordMinLength = 7 }, "--password-min-length"},
		"no passes":            {func(c *app.Config) { c.Argon2Time = 0 }, "--argon2-time"},
		"no time for events":   {func(c *app.Config) { c.KeepEvents = 0 }, "--keep-events"},
		"renaming in days":     {func(c *app.Config) { c.RenameEvery = "30d" }, "--rename-every"},
		"short admin secret":   {func(c *app.Config) { c.AdminTokens = []string{"desk=secret"} }, "at least 32"},
		"a token named user":   {func(c *app.Config) { c.AdminTokens = []string{"user=" + strings.Repeat("x", 32)} }, "another actor"},
		"webhook, no secret":   {func(c *app.Config) { c.WebhookURL = "https://example.com" }, "needs --webhook-secrets"},
		"webhook, no scheme":   {func(c *app.Config) { c.WebhookURL = "example.com/hook" }, "--webhook-url must"},
		"short webhook secret": {func(c *app.Config) {
			c.WebhookURL, c.WebhookSecrets = "https://example.com", []string{"whsec_c2hvcnQ="}
		}, "24 bytes"},
		"no lock timeout":      {func(c *app.Config) { c.LockTimeout = 0 }, "--lock-timeout"},
		"base URL with query":  {func(c *app.Config) { c.BaseURL = "https://example.com/auth?a" }, "--base-url"},
		"path with dots":       {func(c *app.Config) { c.BaseURL = "https://example.com/a/../b" }, "--base-url"},
		"path with a space":    {func(c *app.Config) { c.BaseURL = "https://example.com/sign in" }, "--base-url"},
		"public suffix":        {sharing("https://example.co.uk", "co.uk"), "public suffix"},
		"hosting suffix":       {sharing("https://me.github.io", "github.io"), "public suffix"},
		"above a suffix":       {sharing("https://me.s3.amazonaws.com", "amazonaws.com"), "public suffix"},
		"another domain":       {sharing("https://evilexample.com", "example.com"), "does not cover"},
		"narrower domain":      {sharing("https://example.com", "www.example.com"), "does not cover"},
		"domain as a URL":      {sharing("https://example.com", "https://example.com"), "a domain like"},
		"domain on an address": {sharing("http://127.0.0.1", "0.1"), "a domain like"},
		"missing logo":         {func(c *app.Config) { c.Brand.Logo = "nowhere.png" }, "--logo"},
		"missing list":         {func(c *app.Config) { c.Admission.BlockEmailDomains = []string{"@nowhere"} }, "--block-email-domains"},
		"base URL not HTTP":    {func(c *app.Config) { c.BaseURL = "ftp://example.com" }, "--base-url"},
		"wildcard origin":      {func(c *app.Config) { c.CORSOrigins = []string{"*"} }, "--cors-origins"},
		"proxy by name":        {func(c *app.Config) { c.TrustedProxies = []string{"nginx"} }, "--trusted-proxies"},
	} {
		t.Run(name, func(t *testing.T) {
			config := apptest.Embedded(t)
			test.change(&config)
			wantRefusal(t, config, test.want)
		})
	}
}

func sharing(baseURL, domain string) func(*app.Config) {
	return func(c *app.Config) { c.BaseURL, c.CookieDomain = baseURL, domain }
}

func TestUnusableServersAreRefused(t *testing.T) {
	nowhere := closedAddress(t)
	host, port, _ := strings.Cut(nowhere, ":")
	for want, args := range map[string][]string{
		"would evict accounts": {"--maxmemory-policy", "allkeys-lru", "--rename-command", "CONFIG", ""},
		"it is a replica":      {"--replicaof", host, port},
		"NOAUTH":               {"--requirepass", "s3cret"},
	} {
		config := apptest.Embedded(t)
		config.Redis, config.MySQL = testenv.Redis(t, args...).URL(), "root:s3cret@tcp("+nowhere+")/roster"
		wantRefusal(t, config, want)
	}
}

func TestASilentServerIsNamed(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	address := silent.Addr().String()
	config := apptest.Embedded(t)
	config.Redis, config.MySQL = "rediss://:s3cret@"+address, "root:s3cret@tcp("+address+")/roster"
	wantRefusal(t, config, "Redis at "+address+": it did not answer in time")
}

func TestRiskySettingsGetWarnings(t *testing.T) {
	config := apptest.Embedded(t)
	config.Redis, config.MySQL = testenv.Redis(t, "--maxmemory-policy", "volatile-lru").URL(), testenv.Database(t)
	config.Durability, config.CacheRedis = "replica", "redis://"+closedAddress(t)
	var log logBuffer
	apptest.StartLogging(t, config, log.logger())
	for _, want := range []string{"volatile-lru", "appendonly is off", "no replica is connected", "argon2", "cache Redis"} {
		if !strings.Contains(log.String(), want) {
			t.Errorf("no warning holds %q:\n%s", want, log.String())
		}
	}
}

func TestOriginsAreReadAsBrowsersSendThem(t *testing.T) {
	config := apptest.Embedded(t)
	config.CORSOrigins = []string{" https://App.Example.com:443/"}
	handler, err := apptest.Start(t, config).Handler()
	if err != nil {
		t.Fatal(err)
	}
	request, answer := httptest.NewRequest("GET", "/api/v1/usernames/ann", nil), httptest.NewRecorder()
	request.Header.Set("Origin", "https://app.example.com")
	handler.ServeHTTP(answer, request)
	if got := answer.Header().Get("Access-Control-Allow-Origin"); got != "https://app.example.com" {
		t.Errorf("got %q", got)
	}
}

func TestDeadCacheLeavesSignUpsAndProfileReadsWorking(t *testing.T) {
	config, cache := apptest.Real(t), testenv.Redis(t)
	config.CacheRedis = cache.URL()
	instance := apptest.Start(t, config)
	if _, err := instance.Profiles.Save(t.Context(), "id", models.Profile{Bio: "Hello"}); err != nil {
		t.Fatal(err)
	}
	cache.Kill()
	profile, status, err := instance.Profiles.Get(t.Context(), "id")
	if err != nil || profile.Bio != "Hello" || !strings.Contains(status, "bypass") {
		t.Errorf("got %+v, %q, %v", profile, status, err)
	}
	if err := errors.Join(instance.Store.Ready(t.Context()), register(t.Context(), instance.App, "ann")); err != nil {
		t.Error(err)
	}
}

func TestUnconfirmedSignUpStillGetsItsMail(t *testing.T) {
	config, link := apptest.BehindProxy(t, apptest.Real(t))
	mailbox := testenv.SMTP(t)
	config.Durability, config.SMTP, config.MailFrom = "replica", mailbox.URL(), "roster@example.com"
	instance := apptest.Start(t, config)
	link.Cut()
	defer link.Heal()
	if err := register(t.Context(), instance.App, "ann"); models.CodeOf(err) != models.CodeUnavailable {
		t.Fatalf("with no replica and no MySQL, got %v", err)
	}
	if letter := mailbox.Wait(t, "ann@example.com"); !strings.Contains(letter.Text, "/verify?token=") {
		t.Errorf("got %q", letter.Text)
	}
}

func TestInstancesStartTogether(t *testing.T) {
	config := apptest.Real(t)
	var starts sync.WaitGroup
	for i := range 4 {
		starts.Go(func() {
			a, err := app.Open(t.Context(), config, slog.New(slog.DiscardHandler))
			if err != nil {
				t.Error(err)
				return
			}
			defer a.Close()
			if err := errors.Join(a.AwaitReady(t.Context()), register(t.Context(), a, fmt.Sprint("user", i))); err != nil {
				t.Error(err)
			}
		})
	}
	starts.Wait()
}

func TestBackupDurabilityAnswersOnlyOnceMySQLHasTheWrite(t *testing.T) {
	config, link := apptest.BehindProxy(t, apptest.Real(t))
	config.Durability = "backup"
	instance := apptest.Start(t, config)

	link.Cut()
	// The second is a replay, which must not be acknowledged either.
	for range 2 {
		err := register(t.Context(), instance.App, "ann")
		if known, ok := errors.AsType[*models.Error](err); !ok || !known.MayHaveLanded {
			t.Fatalf("with MySQL cut off, got %v", err)
		}
	}
	link.Heal()
	testenv.Eventually(t, "the replay to succeed", func() bool { return register(t.Context(), instance.App, "ann") == nil })
	var rows int64
	if err := instance.DB.Table("accounts").Count(&rows).Error; err != nil || rows != 1 {
		t.Errorf("the backup has %d rows: %v", rows, err)
	}
}

func TestOutageIsLoggedOnceAndShowsInMetrics(t *testing.T) {
	config := apptest.Embedded(t)
	redis := testenv.Redis(t)
	config.Redis, config.MySQL, config.MetricsListen = redis.URL(), testenv.Database(t), closedAddress(t)
	var log logBuffer
	instance := apptest.StartLogging(t, config, log.logger())
	fetch := func(url string) string {
		response, err := http.Get(url)
		if err != nil {
			return err.Error()
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return string(body)
	}
	wantMetrics := func(lines ...string) {
		t.Helper()
		for _, line := range lines {
			testenv.Eventually(t, line, func() bool { return strings.Contains(fetch("http://"+config.MetricsListen+"/metrics"), "\n"+line) })
		}
	}
	if err := register(t.Context(), instance.App, "ann"); err != nil {
		t.Fatal(err)
	}
	fetch(instance.URL + "/api/v1/profiles/ann")
	wantMetrics("roster_ready 1", "roster_accounts 1", "roster_backlog 0", "roster_backlog_age_seconds 0", "roster_hashes_total 1",
		"roster_lock_wait_seconds_count 1", "roster_lock_timeouts_total 0", "roster_lock_takeovers_total 0", "roster_hash_queue_length 0",
		"roster_mails_sent_total 1", "roster_mails_waiting 0",
		"roster_cache_hits_total", `roster_requests_total{method="GET",route="/api/v1/profiles/:name",status="200"} 1`)

	redis.Kill()
	for range 50 {
		fetch(instance.URL + "/api/v1/usernames/ann")
	}
	wantMetrics("roster_ready 0")
	if err := redis.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	wantMetrics("roster_recoveries_total 2", "roster_ready 1", "roster_accounts 1")
	if complaints := strings.Count(log.String(), "level=ERROR"); complaints == 0 || complaints > 10 {
		t.Errorf("the outage got %d error lines:\n%s", complaints, log.String())
	}
}
