//go:build linux

package main

import (
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-sql-driver/mysql"
	"golang.org/x/sync/errgroup"
)

// refill empties MySQL under a running service, and keeps asking until it is full again.
func (b *bench) refill(ctx context.Context) error {
	s, err := b.newStack(ctx)
	if err != nil {
		return err
	}
	if _, err := s.populate(ctx, b.Accounts); err != nil {
		return err
	}
	roster, err := s.serveReader(ctx, b.Accounts)
	if err != nil {
		return err
	}
	db, err := s.emptyDatabase(ctx)
	if err != nil {
		return err
	}
	defer db.Close()

	start := time.Now()
	var over atomic.Bool
	group, ctx := errgroup.WithContext(ctx)
	for _, work := range []struct {
		name        string
		connections int
		call        func(*client) error
	}{
		{"GET /me", 4, roster.me},
		{"Name check", 1, roster.checkName},
		{"Sign-up", 1, func(c *client) error { return c.expect(signUp(newName()), http.StatusCreated) }},
	} {
		group.Go(func() error {
			r, err := roster.loadWhile(ctx, func() bool { return !over.Load() }, work.connections, work.call)
			if err != nil {
				return fmt.Errorf("%s: %w", work.name, err)
			}
			fmt.Printf("%-10s on %d connections: %5.0f a second, none refused; p50 %s, p99 %s\n",
				work.name, work.connections, r.perSecond, short(r.p50), short(r.p99))
			return nil
		})
	}
	group.Go(func() error {
		defer over.Store(true)
		return awaitRefill(ctx, db)
	})
	if err := group.Wait(); err != nil {
		return err
	}
	fmt.Printf("The refill of %d accounts took %s\n", b.Accounts, short(time.Since(start)))
	_, err = s.command(context.WithoutCancel(ctx), "verify")
	return err
}

// emptyDatabase puts a new database in the place of the stack's, and connects to it.
func (s *stack) emptyDatabase(ctx context.Context) (*sql.DB, error) {
	config, err := mysql.ParseDSN(s.dsn)
	if err != nil {
		return nil, err
	}
	db, err := sql.Open("mysql", s.dsn+"?multiStatements=true")
	if err != nil {
		return nil, err
	}
	_, err = db.ExecContext(ctx, fmt.Sprintf("DROP DATABASE %[1]s; CREATE DATABASE %[1]s; USE %[1]s", config.DBName))
	return db, err
}

func awaitRefill(ctx context.Context, db *sql.DB) error {
	// Until Roster has made its tables again, the query fails.
	for db.QueryRowContext(ctx, "SELECT id FROM control WHERE epoch > 0 AND refill_phase = ''").Scan(new(int)) != nil {
		if ctx.Err() != nil {
			return fmt.Errorf("wait for the refill: %w", ctx.Err())
		}
		time.Sleep(200 * time.Millisecond)
	}
	return nil
}
