package app

import (
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// emptyListener has no clients, and notes whether a server has asked for one.
type emptyListener struct {
	net.Listener
	asked  atomic.Bool
	closed chan struct{}
}

func (l *emptyListener) Accept() (net.Conn, error) {
	l.asked.Store(true)
	<-l.closed
	return nil, net.ErrClosed
}

func (l *emptyListener) Close() error {
	close(l.closed)
	return nil
}

func TestConnectionsWaitOutAShortStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener := &emptyListener{closed: make(chan struct{})}
		server := StartServer(listener, slog.New(slog.DiscardHandler))
		defer server.Close()
		time.Sleep(backupPatience)
		synctest.Wait()
		if listener.asked.Load() {
			t.Error("a request could have got 503")
		}
		server.attach(http.NotFoundHandler())
		synctest.Wait()
		if !listener.asked.Load() {
			t.Error("requests still wait, though the start is done")
		}
	})
}
