// Package board is a whole Roster on throwaway stores, which the reader can look
// into and break. Its durability is "redis", so that there is something to lose.
package board

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"

	"roster/handlers"
	"roster/internal/accounts"
	"roster/internal/learn/stack"
	"roster/internal/password"
	"roster/models"
)

// Board is the running service. As an http.Handler, it is the product's own pages and API.
type Board struct {
	http.Handler
	stack    *stack.Stack
	instance *accounts.Service
	journal  *journal
	samples  atomic.Int64

	mu sync.Mutex
	// wiped holds the accounts that Redis had at the last wipe.
	wiped []models.Account
}

// Open starts a board that keeps its backup in dir.
func Open(ctx context.Context, dir string, baseURL *url.URL) (*Board, error) {
	b := &Board{journal: &journal{}}
	var err error
	if b.stack, err = stack.Open(ctx, stack.Config{Dir: dir, Hash: password.Default, Log: slog.New(b.journal)}); err != nil {
		return nil, err
	}
	b.journal.entries = nil // the first start is a recovery too, which would only puzzle
	b.instance = b.stack.NewInstance()
	product, err := handlers.New(handlers.Config{Accounts: b.instance, Profiles: b.stack.Profiles, BaseURL: baseURL, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		b.Close()
		return nil, err
	}
	b.Handler = framed(product)
	b.stack.StartWorker()
	return b, nil
}

// Close stops the service. Requests must have ended.
func (b *Board) Close() { b.stack.Close() }

// Pause makes the backup's database fail, or lets it answer again.
func (b *Board) Pause(paused bool) {
	text := "resumed the backup"
	if paused {
		text = "paused the backup"
	}
	b.journal.add(byReader, text)
	b.stack.BackupDown.Store(paused)
}

// Wipe empties Redis, and at once asks it a question.
func (b *Board) Wipe(ctx context.Context) error {
	// An earlier wipe's accounts stay the ones to look for until they are back.
	if held, err := b.accountsInRedis(ctx); err == nil {
		b.mu.Lock()
		b.wiped = held
		b.mu.Unlock()
	}
	b.journal.add(byReader, "wiped Redis: FLUSHALL")
	if err := b.stack.Redis.FlushAll(ctx).Err(); err != nil {
		return err
	}
	if _, err := b.instance.CheckUsername(ctx, stack.Caller, "ann"); models.CodeOf(err) == models.CodeUnavailable {
		b.journal.add(byRoster, "asked if a name is free, it answers 503")
	}
	return nil
}

func (b *Board) accountsInRedis(ctx context.Context) (held []models.Account, err error) {
	err = b.stack.Store.ScanNames(ctx, func(names []string) error {
		found, err := b.stack.Store.Accounts(ctx, names...)
		for _, account := range found {
			if account != nil {
				held = append(held, *account)
			}
		}
		return err
	})
	return held, err
}

var sampleNames = []string{"bao", "cleo", "dev", "emeka", "farah", "gus", "hana", "ivo", "juno", "kai"}

// SignUpSample signs up a made-up person. The journal has the answer.
func (b *Board) SignUpSample(ctx context.Context) {
	n := int(b.samples.Add(1) - 1)
	name := sampleNames[n%len(sampleNames)]
	if round := n / len(sampleNames); round > 0 {
		name = fmt.Sprint(name, round+1)
	}
	answer := "created"
	if err := stack.SignUp(ctx, b.instance, name, name); err != nil {
		answer = "refused, " + string(models.CodeOf(err))
	}
	b.journal.add(byRoster, "sign-up of "+name+": "+answer)
}
