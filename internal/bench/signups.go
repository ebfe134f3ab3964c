//go:build linux

package main

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const signUpConnections = 16

func newSignUp(c *client) error { return c.expect(signUp(newName()), http.StatusCreated) }

// signUpUnlessBusy allows the refusal that a full hash queue gives on a slow machine.
func signUpUnlessBusy(c *client) error {
	status, err := c.do(signUp(newName()))
	if err == nil && status != http.StatusCreated && !bytes.Contains(c.body, []byte(`"code":"busy"`)) {
		return fmt.Errorf("got %d, want 201 or busy: %s", status, c.body)
	}
	return err
}

func (b *bench) signUps(ctx context.Context) error {
	s, roster, err := b.serveSmall(ctx, b.binary)
	if err != nil {
		return err
	}
	plain, err := s.servePlain(ctx, smallPopulation)
	if err != nil {
		return err
	}
	hashers := slices.Repeat([]func() error{func() error {
		bareHash(passphrase, []byte("sixteen byte salt"))
		return nil
	}}, runtime.GOMAXPROCS(0))
	signingUp := func(on *server) func() (result, error) {
		return func() (result, error) { return on.load(ctx, b.Duration, signUpConnections, newSignUp) }
	}
	made, err := b.compare("Distinct sign-ups",
		contender{"bare hash", func() (result, error) { return repeat(ctx, os.Getpid(), lasting(b.Duration), hashers) }},
		contender{"Roster", signingUp(roster.server)},
		contender{"Gin + GORM", signingUp(plain)})
	if err != nil {
		return err
	}
	b.comparisons = append(b.comparisons, made)
	if err := b.meWhileSaturated(ctx, roster); err != nil {
		return err
	}
	return s.backupLag(ctx, roster.server, signUpConnections, func(c *client, name string) error { return c.expect(signUp(name), http.StatusCreated) })
}

func (b *bench) meWhileSaturated(ctx context.Context, roster reader) error {
	const readers = 4
	duration := b.Duration * time.Duration(b.Rounds)
	var group errgroup.Group
	group.Go(func() error {
		_, err := roster.load(ctx, duration, 4*signUpConnections, signUpUnlessBusy)
		return err
	})
	me, err := roster.load(ctx, duration, readers, roster.me)
	if err != nil {
		return err
	}
	fmt.Printf("GET /me on %d connections, beside sign-ups on %d: p50 %s, p99 %s\n", readers, 4*signUpConnections, short(me.p50), short(me.p99))
	return group.Wait()
}

// backupLag times each sign-up from its answer until a query sees its row.
func (s *stack) backupLag(ctx context.Context, roster *server, connections int, signUpAs func(c *client, name string) error) error {
	db, err := sql.Open("mysql", s.dsn)
	if err != nil {
		return err
	}
	defer db.Close()
	type answered struct {
		name string
		at   time.Time
	}
	var mu sync.Mutex
	var waiting []answered
	loaded := make(chan error, 1)
	go func() {
		_, err := roster.load(ctx, s.Duration*time.Duration(s.Rounds), connections, func(c *client) error {
			name := newName()
			err := signUpAs(c, name)
			mu.Lock()
			defer mu.Unlock()
			waiting = append(waiting, answered{name, time.Now()})
			return err
		})
		loaded <- err
	}()

	var lags []time.Duration
	seen := rowWatcher{db: db, names: map[string]bool{}}
	for loading, left := true, 0; loading || left > 0; {
		select {
		case err = <-loaded:
			loading = false
		case <-time.After(10 * time.Millisecond):
		}
		if err == nil {
			err = seen.update(ctx)
		}
		if err != nil {
			return err
		}
		mu.Lock()
		waiting = slices.DeleteFunc(waiting, func(a answered) bool {
			if seen.names[a.name] {
				lags = append(lags, time.Since(a.at))
			}
			return seen.names[a.name]
		})
		left = len(waiting)
		mu.Unlock()
	}
	fmt.Printf("Backup lag over %d sign-ups: p50 %s, p99 %s\n", len(lags), short(percentile(lags, 50)), short(percentile(lags, 99)))
	return nil
}

// rowWatcher collects the names that have reached the backup. The stack has had one recovery.
type rowWatcher struct {
	db      *sql.DB
	counter int64
	names   map[string]bool
}

func (w *rowWatcher) update(ctx context.Context) error {
	rows, err := w.db.QueryContext(ctx,
		"SELECT username_key, version_counter FROM accounts WHERE version_epoch = 1 AND version_counter > ? ORDER BY version_counter", w.counter)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var name string
		if err := rows.Scan(&name, &w.counter); err != nil {
			return err
		}
		w.names[name] = true
	}
	return rows.Err()
}
