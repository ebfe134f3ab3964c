package app

import (
	"bufio"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"roster/internal/testenv"
)

const testCap = 10

// serveCapped runs a server with room for testCap connections. stop returns once it
// has ended.
func serveCapped(t *testing.T, listener net.Listener, handler http.HandlerFunc) (stop func()) {
	usual := maxConnections
	maxConnections = testCap
	ctx, cancel := context.WithCancel(t.Context())
	served := make(chan error, 1)
	go func() { served <- ServeHTTP(ctx, listener, handler, slog.New(slog.DiscardHandler)) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-served; err != nil {
			t.Error(err)
		}
		maxConnections = usual
	})
	t.Cleanup(stop)
	return stop
}

// ask sends a request on a new connection, which the client never closes by itself.
func ask(t *testing.T, listener net.Listener) net.Conn {
	conn, err := net.Dial("tcp", listener.Addr().String())
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(time.Minute))) // less than the server lets a connection idle
	_, err = io.WriteString(conn, "GET / HTTP/1.1\r\nHost: x\r\n\r\n")
	must(t, err)
	return conn
}

func awaitAnswer(t *testing.T, conn net.Conn) (keptAlive bool) {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	must(t, err)
	must(t, response.Body.Close())
	return !response.Close
}

// countingListener notes whether more than testCap connections were ever open.
type countingListener struct {
	net.Listener
	open     atomic.Int64
	exceeded atomic.Bool
}

type countedConn struct {
	net.Conn
	closed func()
}

func (l *countingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	if l.open.Add(1) > testCap {
		l.exceeded.Store(true)
	}
	return countedConn{conn, sync.OnceFunc(func() { l.open.Add(-1) })}, nil
}

func (c countedConn) Close() error {
	c.closed()
	return c.Conn.Close()
}

func TestConnectionsBeyondTheCapWaitTheirTurn(t *testing.T) {
	listener := &countingListener{Listener: listen(t)}
	var conns []net.Conn
	for range 5 * testCap {
		conns = append(conns, ask(t, listener))
	}
	var arrived atomic.Int64
	release := make(chan struct{})
	serveCapped(t, listener, func(http.ResponseWriter, *http.Request) {
		arrived.Add(1)
		<-release
	})
	testenv.Eventually(t, "the server is full", func() bool { return arrived.Load() >= testCap })
	close(release)
	for _, conn := range conns {
		awaitAnswer(t, conn)
	}
	if listener.exceeded.Load() {
		t.Error("more connections were open than the cap allows")
	}
}

func TestIdleConnectionsMakeRoom(t *testing.T) {
	listener := listen(t)
	serveCapped(t, listener, func(http.ResponseWriter, *http.Request) {})
	for range 3 * testCap {
		awaitAnswer(t, ask(t, listener))
	}
	testenv.Eventually(t, "keep-alive is back", func() bool { return awaitAnswer(t, ask(t, listener)) })
}

func TestFullServerFinishesItsRequestsAtShutdown(t *testing.T) {
	listener := listen(t)
	var arrived atomic.Int64
	release := make(chan struct{})
	stop := serveCapped(t, listener, func(http.ResponseWriter, *http.Request) {
		arrived.Add(1)
		<-release
	})
	var conns []net.Conn
	for range testCap {
		conns = append(conns, ask(t, listener))
	}
	testenv.Eventually(t, "the server is full", func() bool { return arrived.Load() == testCap })

	go stop()
	testenv.Eventually(t, "new connections are refused", func() bool {
		conn, err := net.Dial("tcp", listener.Addr().String())
		return err != nil || conn.Close() != nil
	})
	close(release)
	for _, conn := range conns {
		awaitAnswer(t, conn)
	}
}
