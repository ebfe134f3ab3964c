package mail

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log/slog"
	"net"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"roster/internal/testenv"
)

const sender = "Example <accounts@example.com>"

func TestSMTPDeliversToAnInternationalDomain(t *testing.T) {
	box := testenv.SMTP(t)
	outbox, _ := open(t, Config{SMTP: box.URL(), From: sender})
	letter := letterTo("ann@bücher.example")
	letter.Language, letter.Username = "zh-CN", "张伟"
	outbox.Post(letter)
	got := box.Wait(t, "ann@xn--bcher-kva.example")
	if got.Subject != "请验证您的邮箱地址" || !strings.Contains(got.Text, "张伟") || !strings.Contains(got.Text, "\n"+link+"\n") {
		t.Errorf("got %+v", got)
	}
}

// pickyServer is an SMTP server with TLS, passwords and scripted refusals.
type pickyServer struct {
	startTLS, implicitTLS, untrusted bool
	// refusals are the codes of the first replies to RCPT.
	refusals []int

	mu sync.Mutex
	// events are what it saw: "auth", "rcpt" and "data", each prefixed "plain " outside TLS.
	events []string
}

// outbox starts the server. Whatever host the URL names, the outbox dials this server.
func (p *pickyServer) outbox(t *testing.T, url string) (*Outbox, func() string) {
	web := httptest.NewTLSServer(nil) // only for its certificate, which is for example.com
	web.Close()
	serverTLS := &tls.Config{Certificates: web.TLS.Certificates}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := smtp.NewServer(smtp.BackendFunc(func(conn *smtp.Conn) (smtp.Session, error) { return pickySession{p, conn}, nil }))
	server.AllowInsecureAuth = true
	server.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	if p.startTLS {
		server.TLSConfig = serverTLS
	}
	if p.implicitTLS {
		listener = tls.NewListener(listener, serverTLS)
	}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close(); listener.Close() })

	outbox, log := open(t, Config{SMTP: url, From: sender})
	relay := outbox.carrier.(*relay)
	relay.dial = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, listener.Addr().String())
	}
	relay.tls.RootCAs = x509.NewCertPool()
	if !p.untrusted {
		relay.tls.RootCAs.AddCert(web.Certificate())
	}
	return outbox, log.String
}

type pickySession struct {
	*pickyServer
	conn *smtp.Conn
}

func (s pickySession) note(event string) {
	if _, secure := s.conn.TLSConnectionState(); !secure {
		event = "plain " + event
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events = append(s.events, event)
}

func (pickySession) AuthMechanisms() []string             { return []string{sasl.Plain} }
func (pickySession) Mail(string, *smtp.MailOptions) error { return nil }
func (pickySession) Reset()                               {}
func (pickySession) Logout() error                        { return nil }

func (s pickySession) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		s.note("auth")
		if user != "me" || password != "SECRET/1" {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func (s pickySession) Rcpt(string, *smtp.RcptOptions) error {
	s.note("rcpt")
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.refusals) == 0 {
		return nil
	}
	code := s.refusals[0]
	s.refusals = s.refusals[1:]
	return &smtp.SMTPError{Code: code, Message: "we do not like " + link}
}

func (s pickySession) Data(r io.Reader) error {
	s.note("data")
	_, err := io.Copy(io.Discard, r)
	return err
}

func TestSMTPConversations(t *testing.T) {
	const login = "me:SECRET%2F1@"
	for _, c := range []struct {
		name, url string
		server    *pickyServer
		want      []string
	}{
		{"STARTTLS when offered", "smtp://example.com", &pickyServer{startTLS: true}, []string{"rcpt", "data"}},
		{"plain when not", "smtp://example.com", &pickyServer{}, []string{"plain rcpt", "plain data"}},
		{"STARTTLS turned off", "smtp://localhost?starttls=off", &pickyServer{startTLS: true}, []string{"plain rcpt", "plain data"}},
		{"password after STARTTLS", "smtp://" + login + "example.com:587", &pickyServer{startTLS: true}, []string{"auth", "rcpt", "data"}},
		{"password over smtps", "smtps://" + login + "example.com", &pickyServer{implicitTLS: true}, []string{"auth", "rcpt", "data"}},
		{"password on loopback", "smtp://" + login + "[::1]", &pickyServer{}, []string{"plain auth", "plain rcpt", "plain data"}},
		{"no password in the clear", "smtp://" + login + "example.com", &pickyServer{}, nil},
		{"untrusted STARTTLS", "smtp://" + login + "example.com", &pickyServer{startTLS: true, untrusted: true}, nil},
		{"untrusted smtps", "smtps://" + login + "example.com", &pickyServer{implicitTLS: true, untrusted: true}, nil},
		{"wrong password, not retried", "smtp://me:SECRET@example.com", &pickyServer{startTLS: true}, []string{"auth"}},
		{"permanent refusal, not retried", "smtp://example.com", &pickyServer{startTLS: true, refusals: []int{550}}, []string{"rcpt"}},
		{"temporary refusal", "smtp://example.com", &pickyServer{startTLS: true, refusals: []int{451}}, []string{"rcpt", "rcpt", "data"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			outbox, log := c.server.outbox(t, c.url)
			outbox.retryDelays = []time.Duration{time.Millisecond}
			outbox.Post(letterTo("ann@example.com"))
			testenv.Eventually(t, "an outcome", func() bool { return outbox.Stats() != Stats{} })
			outbox.Close(t.Context())

			c.server.mu.Lock()
			defer c.server.mu.Unlock()
			if !slices.Equal(c.server.events, c.want) {
				t.Errorf("the server saw %q, want %q; log: %s", c.server.events, c.want, log())
			}
			if sent := outbox.Stats().Sent == 1; sent != strings.HasSuffix(strings.Join(c.want, ""), "data") {
				t.Errorf("stats: %+v", outbox.Stats())
			}
			if strings.Contains(log(), "SECRET") {
				t.Errorf("a secret is in the log: %s", log())
			}
		})
	}
}

func TestCloseHangsUpOnASilentServer(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	outbox, log := open(t, Config{SMTP: "smtp://" + listener.Addr().String(), From: sender})
	outbox.Post(letterTo("ann@example.com"))
	conn, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	outbox.Close(ended)
	wantStats(t, outbox, Stats{Failed: 1})
	if strings.Contains(log.String(), "timeout") {
		t.Errorf("Close waited for a timeout: %s", log)
	}
}

func TestBadConfigIsRefusedWithoutItsPassword(t *testing.T) {
	for config, want := range map[Config]string{
		{SMTP: "mail.example.com:25", From: sender}:                       "must look like",
		{SMTP: "http://me:SECRET@example.com", From: sender}:              "must look like",
		{SMTP: "smtp://me:SECRET%zz@example.com", From: sender}:           "percent-encoded",
		{SMTP: "smtp://me:SECRET/x@example.com", From: sender}:            "percent-encoded",
		{SMTP: "smtp://me:12/SECRET@example.com", From: sender}:           "percent-encoded",
		{SMTP: "smtp://me:12#SECRET@example.com", From: sender}:           "percent-encoded",
		{SMTP: "smtp://me:12?SECRET@example.com", From: sender}:           "only option",
		{SMTP: "smtp://me:SECRET@example.com:99999", From: sender}:        "port",
		{SMTP: "smtp://me:SECRET@example.com?starttls=off", From: sender}: "in the clear",
		{SMTP: "smtp://me:SECRET@example.com"}:                            "--mail-from",
		{From: "nobody"}:                                                  "not an address",
	} {
		_, err := NewOutbox(config, slog.New(slog.DiscardHandler))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%+v: got %v, want %q", config, err, want)
		}
	}
}
