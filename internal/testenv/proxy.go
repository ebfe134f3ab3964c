package testenv

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
)

// TCPProxy is a network link that a test can break.
type TCPProxy struct {
	t     testing.TB
	addr  string
	proxy *toxiproxy.Proxy
}

// Proxy starts a link to upstream, a host:port.
func Proxy(t testing.TB, upstream string) *TCPProxy {
	t.Helper()
	addr := reservePort(t).Addr()
	owner := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	proxy := toxiproxy.NewProxy(owner, upstream, addr, upstream)
	check(t, proxy.Start())
	t.Cleanup(proxy.Stop)
	return &TCPProxy{t: t, addr: addr, proxy: proxy}
}

// Addr returns the host:port to use in place of upstream.
func (p *TCPProxy) Addr() string {
	return p.addr
}

// Cut closes the open connections, and refuses new ones.
func (p *TCPProxy) Cut() {
	p.proxy.Stop()
}

// DropReplies lets requests reach upstream, and loses whatever it answers.
func (p *TCPProxy) DropReplies() {
	p.t.Helper()
	if _, err := p.proxy.Toxics.AddToxicJson(strings.NewReader(`{"type": "timeout", "stream": "downstream"}`)); err != nil {
		p.t.Errorf("drop replies: %v", err)
	}
}

// Heal undoes Cut and DropReplies. After DropReplies it closes the open
// connections, since they may have missed bytes.
func (p *TCPProxy) Heal() {
	p.t.Helper()
	p.proxy.Toxics.ResetToxics(context.Background())
	if err := p.proxy.Start(); err != nil && !errors.Is(err, toxiproxy.ErrProxyAlreadyStarted) {
		p.t.Errorf("heal the link: %v", err)
	}
}
