package mail

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"net/textproto"
	"net/url"
	"strconv"
	"strings"
	"time"

	gomail "github.com/wneessen/go-mail"
	"golang.org/x/net/idna"
)

// attemptTimeout bounds one whole conversation with the server.
const attemptTimeout = 30 * time.Second

// relay sends each message to one SMTP server, on a connection of its own.
type relay struct {
	host, port  string
	implicitTLS bool
	tls         *tls.Config
	options     []gomail.Option
	dial        gomail.DialContextFunc
}

// parseRelay reads an smtp:// or smtps:// URL. Its errors quote no part of it:
// in a mistyped URL, any part may be the password.
func parseRelay(rawURL string) (*relay, error) {
	u, err := url.Parse(rawURL)
	if err != nil || u.Scheme != "smtp" && u.Scheme != "smtps" || u.Hostname() == "" ||
		strings.Trim(u.Path, "/") != "" || u.Fragment != "" {
		return nil, errors.New("the SMTP URL must look like smtp://user:password@host:587 or smtps://host, " +
			"with any of / ? # % in the password percent-encoded")
	}
	r := &relay{host: u.Hostname(), port: u.Port(), implicitTLS: u.Scheme == "smtps", dial: new(net.Dialer).DialContext}
	address, err := netip.ParseAddr(r.host)
	if err != nil {
		// Not the Lookup profile, which refuses the underscores of container names.
		if r.host, err = idna.ToASCII(strings.ToLower(r.host)); err != nil {
			return nil, errors.New("the SMTP URL's host is not a domain name")
		}
	}
	if r.port == "" {
		r.port = map[string]string{"smtp": "25", "smtps": "465"}[u.Scheme]
	}
	if port, err := strconv.ParseUint(r.port, 10, 16); err != nil || port == 0 {
		return nil, errors.New("the SMTP URL's port must be from 1 to 65535")
	}
	r.tls = &tls.Config{ServerName: r.host}

	noStartTLS := u.RawQuery == "starttls=off"
	if u.RawQuery != "" && !noStartTLS {
		return nil, errors.New("the SMTP URL's only option is ?starttls=off")
	}
	loopback := r.host == "localhost" || address.IsLoopback()
	needsTLS := u.User != nil && !loopback && !r.implicitTLS
	policy := gomail.TLSOpportunistic
	switch {
	case needsTLS && noStartTLS:
		return nil, errors.New("the SMTP URL has a password and starttls=off, which would send the password in the clear")
	case needsTLS:
		policy = gomail.TLSMandatory
	case r.implicitTLS || noStartTLS:
		policy = gomail.NoTLS // governs only STARTTLS
	}
	r.options = []gomail.Option{gomail.WithTLSPolicy(policy), gomail.WithTLSConfig(r.tls), gomail.WithoutNoop(), gomail.WithoutRset()}
	if u.User != nil {
		password, _ := u.User.Password()
		// The policy has settled whether the line is safe, so the mechanisms need not ask again.
		r.options = append(r.options, gomail.WithUsername(u.User.Username()), gomail.WithPassword(password),
			gomail.WithOpportunisticSMTPAuth(gomail.SMTPAuthPlainNoEnc, gomail.SMTPAuthLoginNoEnc))
	}
	return r, nil
}

func (r *relay) deliver(ctx context.Context, message *gomail.Msg) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	server := net.JoinHostPort(r.host, r.port)

	// go-mail heeds a context only while it dials, and leaves the connection open
	// after a failed greeting. Tying the connection to ctx mends both.
	dial := func(dialCtx context.Context, network, _ string) (net.Conn, error) {
		conn, err := r.dial(dialCtx, network, server)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { conn.Close() })
		if r.implicitTLS {
			return tls.Client(conn, r.tls), nil
		}
		return conn, nil
	}
	client, err := gomail.NewClient(r.host, append([]gomail.Option{gomail.WithDialContextFunc(dial)}, r.options...)...)
	if err != nil {
		return server, err
	}
	err = client.DialAndSendWithContext(ctx, message)
	if message.IsDelivered() {
		// A failed goodbye must not send the letter twice.
		return server, nil
	}
	return server, err
}

// isPermanent reports whether the server refused with a 5xx code.
func isPermanent(err error) bool {
	if refusal, ok := errors.AsType[*gomail.SendError](err); ok {
		return refusal.ErrorCode() >= 500
	}
	refusal, ok := errors.AsType[*textproto.Error](err)
	return ok && refusal.Code >= 500
}
