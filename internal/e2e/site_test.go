package e2e

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"roster/internal/app"
	"roster/internal/apptest"
	"roster/internal/testenv"
)

const allowedOrigin = "https://app.example.com"

// site is a running instance, with what the tests have seen of it.
type site struct {
	*apptest.Instance
	config    app.Config
	mailbox   *testenv.Mailbox
	transport *http.Transport

	mu        sync.Mutex
	log       bytes.Buffer
	secrets   map[string]bool
	succeeded map[string]bool // by operation id
	traps     []*trap
}

// start runs an instance with a mail server of its own.
func start(t *testing.T, config app.Config) client {
	t.Helper()
	mailbox := testenv.SMTP(t)
	config.SMTP, config.MailFrom = mailbox.URL(), "roster@example.com"
	config.CORSOrigins = []string{allowedOrigin}
	config.AdminTokens = []string{"helpdesk=" + adminSecret}
	config.LockTimeout = time.Minute // a slow machine must not cause a takeover
	return launch(t, config, mailbox)
}

// another runs a second instance, on the same stores unless they are embedded.
func (c client) another(change func(*app.Config)) client {
	c.t.Helper()
	config := c.config
	config.DataDir = c.t.TempDir()
	change(&config)
	return launch(c.t, config, c.mailbox)
}

func unchanged(*app.Config) {}

// pair returns two new instances on one record. Embedded stores have room for
// one only, which is then returned twice.
func (c client) pair(change func(*app.Config)) [2]client {
	c.t.Helper()
	first := c.another(change)
	if c.config.Redis == "" {
		return [2]client{first, first}
	}
	return [2]client{first, c.another(change)}
}

func launch(t *testing.T, config app.Config, mailbox *testenv.Mailbox) client {
	t.Helper()
	s := &site{config: config, mailbox: mailbox, transport: &http.Transport{}, secrets: map[string]bool{}, succeeded: map[string]bool{}}
	t.Cleanup(func() { s.searchLog(t) }) // runs once the instance has stopped
	s.Instance = apptest.StartLogging(t, config, slog.New(slog.NewTextHandler(&s.log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	s.Redis.AddHook(s)
	t.Cleanup(s.transport.CloseIdleConnections)
	return client{site: s, t: t, header: http.Header{}}
}

// keepSecret notes a password or token that the log must not hold.
func (s *site) keepSecret(secret string) {
	const couldBeChance = 12
	s.mu.Lock()
	defer s.mu.Unlock()
	// A token's first part is only its account's name.
	if secret = secret[strings.LastIndex(secret, ".")+1:]; len(secret) > couldBeChance {
		s.secrets[secret] = true
	}
}

func (s *site) searchLog(t *testing.T) {
	log := s.log.String()
	if len(s.succeeded) > 0 && !strings.Contains(log, "msg=request") {
		t.Error("the log shows no request, so searching it proves nothing")
	}
	s.secrets["$argon2"], s.secrets[adminSecret] = true, true
	for secret := range s.secrets {
		if strings.Contains(log, secret) {
			t.Errorf("the log holds the secret %q", secret)
		}
	}
	for line := range strings.Lines(log) {
		if t.Failed() && (strings.Contains(line, "level=WARN") || strings.Contains(line, "level=ERROR")) {
			t.Log(line)
		}
	}
}

// trap stops one Redis command just before it is sent.
type trap struct {
	words          []string
	sprung, resume chan struct{}
}

// freeze starts a request, and returns once it is about to send a Redis command
// that holds all the words. wake lets it go on, and returns its answer.
func (c client) freeze(request func() reply, words ...string) (wake func() reply) {
	c.t.Helper()
	set := &trap{words, make(chan struct{}), make(chan struct{})}
	c.mu.Lock()
	c.traps = append(c.traps, set)
	c.mu.Unlock()

	answer := make(chan reply, 1)
	go func() { answer <- request() }()
	select {
	case <-set.sprung:
	case early := <-answer:
		c.t.Fatalf("no command held %q: %s", words, early)
	}
	wake = sync.OnceValue(func() reply {
		close(set.resume)
		return <-answer
	})
	c.t.Cleanup(func() { wake() })
	return wake
}

func (s *site) takeTrap(command redis.Cmder) *trap {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, set := range s.traps {
		text := fmt.Sprintf("%s", command.Args())
		if !slices.ContainsFunc(set.words, func(word string) bool { return !strings.Contains(text, word) }) {
			s.traps = slices.Delete(s.traps, i, i+1)
			return set
		}
	}
	return nil
}

func (s *site) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, command redis.Cmder) error {
		if set := s.takeTrap(command); set != nil {
			close(set.sprung)
			<-set.resume
		}
		return next(ctx, command)
	}
}

func (s *site) DialHook(next redis.DialHook) redis.DialHook { return next }

func (s *site) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

// recordKey names a key of the record, such as a name's "lock" or "sessions".
func recordKey(kind, name string) string { return "{roster}:" + kind + ":" + name }

// commitWord is in the arguments of the commit script, and of no other.
const commitWord = `"moves"`
