package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"roster/handlers"
)

// finishWithin outlasts the slowest request: a wait for a lock, for a hash and for the backup.
const finishWithin = 15 * time.Second

// Listen opens config.Listen, and writes back the port if it was left to the system.
func Listen(config *Config) (net.Listener, error) {
	listener, err := net.Listen("tcp", config.Listen)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s (choose another address with --listen): %w", config.Listen, err)
	}
	host, _, _ := net.SplitHostPort(config.Listen) // Listen has accepted it
	config.Listen = net.JoinHostPort(host, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	return listener, nil
}

// Handler returns the pages and the JSON API.
func (a *App) Handler() (http.Handler, error) {
	config := handlers.Config{
		Accounts: a.Accounts, Profiles: a.Profiles, Desk: a.Desk, AdminTokens: a.support.adminTokens, Log: a.log,
		BaseURL: a.site.baseURL, CookieDomain: a.site.cookieDomain, Brand: a.brand,
		TrustedProxies: a.site.trustedProxies, CORSOrigins: a.site.corsOrigins,
	}
	if a.config.MetricsListen != "" {
		config.Observe = a.metrics.observeRequest
	}
	return handlers.New(config)
}

// Attach gives the server's requests to this instance from now on.
func (a *App) Attach(server *Server) error {
	handler, err := a.Handler()
	if err == nil {
		server.attach(handler)
	}
	return err
}

// Serve runs the attached server and the metrics until ctx ends, and then
// finishes the requests in progress.
func (a *App) Serve(ctx context.Context, server *Server) error {
	servers, ctx := errgroup.WithContext(ctx)
	if a.config.MetricsListen != "" {
		metricsListener, err := net.Listen("tcp", a.config.MetricsListen)
		if err != nil {
			return fmt.Errorf("--metrics-listen: %w", err)
		}
		a.log.Info("serving metrics", "url", "http://"+metricsListener.Addr().String()+"/metrics")
		servers.Go(func() error { return ServeHTTP(ctx, metricsListener, a.metrics.handler(), a.log) })
	}
	servers.Go(func() error { return server.closeAfter(ctx) })
	return servers.Wait()
}

// ServeHTTP runs one server, with timeouts and a cap on connections, until ctx ends.
func ServeHTTP(ctx context.Context, listener net.Listener, handler http.Handler, log *slog.Logger) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 5 * time.Second,
		ReadTimeout:       20 * time.Second,
		WriteTimeout:      60 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	listener = capConnections(server, listener, maxConnections, log)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.Background(), finishWithin)
	defer cancel()
	err := server.Shutdown(ctx)
	<-failed
	if errors.Is(err, context.DeadlineExceeded) {
		log.Warn("some requests were cut off", "after", finishWithin)
		return server.Close()
	}
	return err
}
