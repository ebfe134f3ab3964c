package mail

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	gomail "github.com/wneessen/go-mail"

	"roster/internal/embedded"
	"roster/internal/stored"
	"roster/internal/testenv"
	"roster/models"
	"roster/store"
)

var baseURL = &url.URL{Scheme: "https", Host: "accounts.example.com"}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rig is a sender on an outbox with one account. Read its log only while it is not running.
type rig struct {
	*Sender
	t      *testing.T
	record *store.Store
	ann    models.Account
	logged bytes.Buffer
}

func newRig(t *testing.T, config Config) *rig {
	server, err := embedded.StartRedis()
	check(t, err)
	t.Cleanup(server.Close)
	r := &rig{t: t, record: store.New(server.Client(), false)}
	recovery, err := r.record.BeginRecovery(t.Context(), time.Minute)
	check(t, err)
	check(t, errors.Join(recovery.StartEpoch(t.Context(), 1, "test"), recovery.Finish(t.Context(), models.Version{})))
	r.ann = models.NewAccount(models.Name{Typed: "ann", Key: "ann"}, models.Name{Typed: "ann@example.com", Key: "ann@example.com"})
	_, _, err = r.record.Import(t.Context(), []models.Account{r.ann}, false)
	check(t, err)

	config.BaseURL = baseURL
	r.Sender, err = NewSender(config, r.record.Outbox(), slog.New(slog.NewTextHandler(&r.logged, nil)))
	check(t, err)
	return r
}

func (r *rig) queue(to string, changes ...func(*stored.Mail)) {
	mail := New(Verify, r.ann, "en")
	mail.To = to
	for _, change := range changes {
		change(&mail)
	}
	check(r.t, r.outbox.Add(r.t.Context(), &mail))
}

// start runs the sender until stop, which aborts what is being sent.
func (r *rig) start() (stop func()) {
	ctx, abort := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx, nil) })
	stop = func() { abort(); running.Wait() }
	r.t.Cleanup(stop)
	return stop
}

// tryOnce makes one attempt at the next mail.
func (r *rig) tryOnce() {
	r.t.Helper()
	mail, err := r.outbox.Take(r.t.Context(), lease)
	if mail == nil {
		r.t.Fatalf("no mail is due: %v", err)
	}
	r.attempt(r.t.Context(), *mail)
}

func (r *rig) drain() {
	finish := make(chan struct{})
	close(finish)
	r.Run(r.t.Context(), finish)
}

func (r *rig) want(stats Stats, waiting int64) {
	r.t.Helper()
	got, err := r.outbox.Len(r.t.Context())
	if r.Stats() != stats || got != waiting || err != nil {
		r.t.Errorf("%+v and %d waiting (%v), want %+v and %d; log: %s", r.Stats(), got, err, stats, waiting, &r.logged)
	}
}

var tokenPattern = regexp.MustCompile(`https://accounts\.example\.com/verify\?token=(\S+)\r?\n`)

func (r *rig) opens(text string) bool {
	r.t.Helper()
	found := tokenPattern.FindStringSubmatch(text)
	if found == nil {
		r.t.Fatalf("no link in:\n%s", text)
	}
	_, account, err := r.record.Grant(r.t.Context(), store.Links, "ann", stored.Digest(found[1]))
	check(r.t, err)
	return account != nil
}

type carrierFunc func(ctx context.Context, recipient, text string) error

func (f carrierFunc) deliver(ctx context.Context, message *gomail.Msg) (string, error) {
	text, err := message.GetParts()[0].GetContent()
	return "test", errors.Join(err, f(ctx, message.GetTo()[0].Address, string(text)))
}

func TestFilesArePrivateAndHoldTheLinkAsItStands(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "mail")
	r := newRig(t, Config{Dir: dir})
	r.queue("ann@example.com", func(mail *stored.Mail) { mail.Language = "zh-CN" })
	r.drain()

	files, err := os.ReadDir(dir)
	if err != nil || len(files) != 1 || filepath.Ext(files[0].Name()) != ".eml" {
		t.Fatalf("files: %v, %v", files, err)
	}
	if info, _ := files[0].Info(); runtime.GOOS != "windows" && info.Mode() != 0o600 {
		t.Errorf("mode = %v", info.Mode())
	}
	content, _ := os.ReadFile(filepath.Join(dir, files[0].Name()))
	if text := string(content); !r.opens(text) || !strings.Contains(text, "您好") || !strings.Contains(text, "To: <ann@example.com>") {
		t.Errorf("got:\n%s", text)
	}
	if log := r.logged.String(); !strings.Contains(log, files[0].Name()) || strings.Contains(log, "YW5u.") {
		t.Errorf("log: %s", log)
	}
}

func TestALineBreakCannotAddAHeader(t *testing.T) {
	r := newRig(t, Config{Dir: t.TempDir()})
	r.queue("ann@example.com\r\nBcc: eve@example.com")
	r.queue("ann@example.com, eve@example.com")
	r.drain()
	r.want(Stats{Failed: 2}, 0)
}

func TestMailIsGivenUpOnlyAtTheEndOfItsLife(t *testing.T) {
	r := newRig(t, Config{})
	r.courier.carrier = carrierFunc(func(context.Context, string, string) error { return errors.New("connection refused") })
	for _, age := range []time.Duration{stored.MailLife - time.Hour, stored.MailLife} {
		r.queue("ann@example.com", func(mail *stored.Mail) { mail.Queued -= int64(age.Seconds()) })
		r.tryOnce()
	}
	r.want(Stats{Failed: 1}, 1)

	// The mail that is left now has minutes to wait, and a restart ends that.
	r.courier.carrier = carrierFunc(func(context.Context, string, string) error { return nil })
	r.drain()
	r.want(Stats{Sent: 1, Failed: 1}, 0)
}

func TestLinkWorksUnlessItsMailSurelyFailed(t *testing.T) {
	for failure, opens := range map[error]bool{errors.New("451 try later"): false, errUnconfirmed: true} {
		r := newRig(t, Config{})
		var text string
		r.courier.carrier = carrierFunc(func(_ context.Context, _, sent string) error {
			text = sent
			return fmt.Errorf("%w: we do not like %s", failure, sent)
		})
		r.queue("ann@example.com")
		r.tryOnce()
		r.want(Stats{}, 1)
		if log := r.logged.String(); r.opens(text) != opens || !strings.Contains(log, "token=[redacted]") || strings.Contains(log, "YW5u.") {
			t.Errorf("after %q the link opens: %t; log: %s", failure, !opens, log)
		}
	}
}

func TestDeadRecipientsHoldUpNoOther(t *testing.T) {
	r := newRig(t, Config{})
	r.courier.carrier = carrierFunc(func(ctx context.Context, recipient, _ string) error {
		switch {
		case strings.HasPrefix(recipient, "stalls"):
			<-ctx.Done()
			return ctx.Err()
		case strings.HasPrefix(recipient, "full"):
			return errors.New("452 mailbox full")
		}
		return nil
	})
	const dead = 3 * maxConnections
	for i := range dead {
		r.queue("stalls@example.com")
		r.queue(fmt.Sprintf("full%d@example.com", i))
	}
	r.queue("ann@example.com")
	stop := r.start()
	testenv.Eventually(t, "ann's mail is sent", func() bool { return r.Stats().Sent == 1 })
	stop()
	r.want(Stats{Sent: 1}, 2*dead)
}

func TestOneRecipientsMailKeepsItsOrder(t *testing.T) {
	r := newRig(t, Config{})
	var mu sync.Mutex
	var got, want []string
	r.courier.carrier = carrierFunc(func(_ context.Context, _, text string) error {
		mu.Lock()
		defer mu.Unlock()
		got = append(got, strings.Fields(text)[1])
		return nil
	})
	for i := range 30 {
		r.queue("ann@example.com", func(mail *stored.Mail) { mail.Username = fmt.Sprint(i) })
		want = append(want, fmt.Sprint(i, ","))
	}
	r.drain()
	if !slices.Equal(got, want) {
		t.Errorf("order: %v", got)
	}
}

// countedRenewals stands between a sender and its outbox.
type countedRenewals struct {
	stored.Outbox
	renewals *atomic.Int64
}

func (c countedRenewals) Renew(ctx context.Context, mail stored.Mail, lease time.Duration) error {
	c.renewals.Add(1)
	return c.Outbox.Renew(ctx, mail, lease)
}

func TestSlowAttemptKeepsItsLease(t *testing.T) {
	r := newRig(t, Config{})
	var renewals atomic.Int64
	r.outbox, r.lease = countedRenewals{r.outbox, &renewals}, 4*time.Millisecond
	r.courier.carrier = carrierFunc(func(context.Context, string, string) error {
		testenv.Eventually(t, "the lease is renewed again and again", func() bool { return renewals.Load() >= 5 })
		return nil
	})
	r.queue("ann@example.com")
	r.tryOnce()
	r.want(Stats{Sent: 1}, 0)
}

func TestMailDoesNotWaitForAClockThatWentBack(t *testing.T) {
	r := newRig(t, Config{})
	started := r.hasten(t.Context(), time.Time{})
	for to, wait := range map[string]time.Duration{"usual@example.com": longestWait, "shifted@example.com": time.Hour} {
		r.queue(to)
		mail, err := r.outbox.Take(t.Context(), wait)
		if mail == nil {
			t.Fatalf("no mail is due: %v", err)
		}
	}

	r.hasten(t.Context(), started.Add(-lease))
	first, _ := r.outbox.Take(t.Context(), lease)
	second, _ := r.outbox.Take(t.Context(), lease)
	if first == nil || first.To != "shifted@example.com" || second != nil {
		t.Errorf("want only the shifted mail to be due, and got %v and %v", first, second)
	}
}
