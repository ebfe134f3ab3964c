package app

import (
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/net/netutil"
)

// maxConnections leaves room for the stores' connections under a limit of 4,096
// open files, which is Linux's own default. Go raises the soft limit to that.
var maxConnections = 3500

const warnOfCapEvery = time.Minute

// capConnections returns a listener for server that keeps at most limit
// connections open. Further ones wait in the system's queue.
//
// Idle connections must not keep those waiting. So at the limit keep-alive goes
// off, which closes the idle ones, until a tenth of the places are free again.
func capConnections(server *http.Server, listener net.Listener, limit int, log *slog.Logger) net.Listener {
	var (
		mu     sync.Mutex
		open   int
		full   bool
		warned time.Time
	)
	server.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateActive || state == http.StateIdle {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		if state == http.StateNew {
			open++
		} else {
			open--
		}
		switch {
		case !full && open >= limit:
			full = true
			server.SetKeepAlivesEnabled(false)
			if time.Since(warned) > warnOfCapEvery {
				warned = time.Now()
				log.Warn("too many connections: idle ones are closed, and new ones may wait", "limit", limit)
			}
		case full && open <= limit*9/10:
			full = false
			server.SetKeepAlivesEnabled(true)
		}
	}
	return netutil.LimitListener(listener, limit)
}
