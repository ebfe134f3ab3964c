// Package learn serves the walkthrough: its chapters, its experiments and its
// live board. All of it runs on throwaway stores, and is for one reader on loopback.
package learn

import (
	"context"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"

	"roster/internal/learn/board"
	"roster/internal/learn/book"
)

// root is where the walkthrough's own routes start. The others are the board's Roster.
const root = "/learn/"

// Site is the walkthrough.
type Site struct {
	http.Handler
	book  *book.Book
	board *board.Board
	dir   string
	// running is full during an experiment, since two at once would blur each other.
	running chan struct{}
}

// CheckListen refuses an address that other machines could reach.
func CheckListen(address string) error {
	if host, _, err := net.SplitHostPort(address); err != nil || !isLoopback(host) {
		return fmt.Errorf("the walkthrough has no sign-in, so --listen must be on loopback, like 127.0.0.1:8080, and is %q", address)
	}
	return nil
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// Open starts the board's stores for a site that will listen on address. files
// holds the chapters, and whatever they link to, by their paths in the project.
func Open(ctx context.Context, files fs.FS, address string) (*Site, error) {
	s := &Site{running: make(chan struct{}, 1)}
	var err error
	if s.book, err = book.Open(files); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp("", "roster-learn-"); err != nil {
		return nil, err
	}
	if s.board, err = board.Open(ctx, s.dir, &url.URL{Scheme: "http", Host: address}); err != nil {
		_ = os.RemoveAll(s.dir)
		return nil, err
	}

	routes := http.NewServeMux()
	routes.Handle("/", s.board)
	routes.HandleFunc("GET /{$}", s.home)
	routes.Handle(root, withPolicy(s.ownRoutes()))
	s.Handler = onlyLoopbackHosts(http.NewCrossOriginProtection().Handler(routes))
	return s, nil
}

// Close stops the board and removes its files. Requests must have ended.
func (s *Site) Close() {
	s.board.Close()
	_ = os.RemoveAll(s.dir)
}

func (s *Site) ownRoutes() http.Handler {
	routes := http.NewServeMux()
	routes.Handle("GET "+root+"web/", http.StripPrefix(root, http.FileServerFS(webFiles)))
	routes.HandleFunc("GET "+root+"{$}", s.home)
	routes.HandleFunc("GET "+root+"{file...}", s.showPage)
	routes.HandleFunc("POST "+root+"run/{experiment}", s.runExperiment)
	routes.HandleFunc("GET "+root+"board", s.showBoard)
	routes.HandleFunc("POST "+root+"board/{action}", s.actOnBoard)
	return routes
}

func (s *Site) home(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Sec-Fetch-Dest") == "iframe" { // the logo on the board's form
		s.board.ServeHTTP(w, r)
		return
	}
	http.Redirect(w, r, root+book.Contents, http.StatusSeeOther)
}

// onlyLoopbackHosts stops a web page that has pointed its own name at 127.0.0.1,
// and so passes for the same origin.
func onlyLoopbackHosts(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isLoopback((&url.URL{Host: r.Host}).Hostname()) {
			http.Error(w, "The walkthrough answers only as localhost or 127.0.0.1.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func withPolicy(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; frame-ancestors 'none'")
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		next.ServeHTTP(w, r)
	})
}
