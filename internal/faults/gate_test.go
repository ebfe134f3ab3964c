//go:build linux

package faults

import (
	"bytes"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"roster/internal/testenv"
)

// link joins one client to one store. Its toxiproxy breaks the network, and
// the gate behind that can hold back one chosen command, so that a fault lands
// on an exact step however fast the machine is.
type link struct {
	*testenv.TCPProxy
	t        *testing.T
	trap     atomic.Pointer[trap]
	upstream atomic.Pointer[string]
}

func newLink(t *testing.T, upstream string) *link {
	gate, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = gate.Close() })
	l := &link{TCPProxy: testenv.Proxy(t, gate.Addr().String()), t: t}
	l.pointTo(upstream)
	go func() {
		for {
			client, err := gate.Accept()
			if err != nil {
				return
			}
			go l.relay(client, *l.upstream.Load())
		}
	}()
	return l
}

// pointTo sends new connections to another server. Open ones stay where they
// are, as they do when a name in DNS changes.
func (l *link) pointTo(upstream string) { l.upstream.Store(&upstream) }

// cutLinks returns the function that heals them.
func cutLinks(links ...*link) (heal func()) {
	for _, l := range links {
		l.Cut()
	}
	return sync.OnceFunc(func() {
		for _, l := range links {
			l.Heal()
		}
	})
}

// Cut also waits for any starting child to let go of the port, so that Heal can bind it.
func (l *link) Cut() {
	l.TCPProxy.Cut()
	testenv.Eventually(l.t, "the link refuses connections", func() bool {
		conn, err := net.Dial("tcp", l.Addr())
		if err == nil {
			_ = conn.Close()
		}
		return err != nil
	})
}

// relay ends when either side closes, as both do at the end of a test.
func (l *link) relay(client net.Conn, upstream string) {
	defer client.Close()
	server, err := net.Dial("tcp", upstream)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(client, server)
		_ = client.Close()
	}()
	_, _ = io.Copy(server, gatedReader{client, l})
}

type gatedReader struct {
	io.Reader
	link *link
}

func (g gatedReader) Read(buffer []byte) (int, error) {
	n, err := g.Reader.Read(buffer)
	if trap := g.link.trap.Load(); trap != nil {
		trap.inspect(buffer[:n])
	}
	return n, err
}

// trap holds every command that contains all its words, until it is released.
type trap struct {
	words    []string
	sprung   atomic.Bool
	released chan struct{}
	release  func()
}

func setTrap(t *testing.T, links []*link, words ...string) *trap {
	tr := &trap{words: words, released: make(chan struct{})}
	tr.release = sync.OnceFunc(func() { close(tr.released) })
	t.Cleanup(tr.release)
	for _, l := range links {
		l.trap.Store(tr)
	}
	return tr
}

func (tr *trap) inspect(command []byte) {
	if !slices.ContainsFunc(tr.words, func(word string) bool { return !bytes.Contains(command, []byte(word)) }) {
		tr.sprung.Store(true)
		<-tr.released
	}
}
