//go:build linux

package main

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"
)

const adminSecret = "the benchmark's secret for the admin API"

// desk times searches and the feed one request at a time, and then the webhooks.
func (b *bench) desk(ctx context.Context) error {
	s, err := b.newStack(ctx)
	if err != nil {
		return err
	}
	if _, err := s.populate(ctx, b.Accounts); err != nil {
		return err
	}
	s.flags = append(s.flags, "--admin-tokens", "bench="+adminSecret)
	server, err := s.serve(ctx)
	if err != nil {
		return err
	}

	// The names are in the order of the import. So a prefix's matches are all of one
	// age, which is the hardest case for a search that wants the newest first.
	spread := func(i int) string { return username(i * 7919 % b.Accounts) }
	prefix := func(digitsLeftOut int) func(int, string) string {
		return func(i int, _ string) string { return "accounts?q=" + spread(i)[:len(spread(i))-digitsLeftOut] }
	}
	fmt.Printf("With %d accounts, for a page of 100:\n", b.Accounts)
	for _, read := range []struct {
		name string
		path func(i int, next string) string
	}{
		{"newest accounts", func(_ int, next string) string { return "accounts?cursor=" + next }},
		{"search, a whole email", func(i int, _ string) string { return "accounts?q=" + spread(i) + "@example.com" }},
		{"search, no match", func(int, string) string { return "accounts?q=nobody" }},
		{"search, 100 match", prefix(2)},
		{"search, 10,000 match", prefix(4)},
		{"search, 100,000 match", prefix(5)},
		{"search, all match", func(_ int, next string) string { return "accounts?q=user&cursor=" + next }},
		{"the feed", func(_ int, next string) string { return "events?after=" + next }},
	} {
		times, err := server.timePages(ctx, read.path)
		if err != nil {
			return fmt.Errorf("%s: %w", read.name, err)
		}
		fmt.Printf("  %-22s median %7s, 99th percentile %7s\n", read.name, short(percentile(times, 50)), short(percentile(times, 99)))
	}
	server.stop()
	return s.webhooks(ctx)
}

// timePages uses net/http, since these answers are too long to come in one piece.
func (s *server) timePages(ctx context.Context, path func(i int, next string) string) (times []time.Duration, _ error) {
	var page struct{ Next string }
	for i := range 200 {
		request, err := http.NewRequestWithContext(ctx, "GET", "http://"+s.addr+"/api/v1/admin/"+path(i, page.Next), nil)
		if err != nil {
			return nil, err
		}
		request.Header.Set("Authorization", "Bearer "+adminSecret)
		start := time.Now()
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return nil, err
		}
		body, err := io.ReadAll(response.Body)
		times = append(times, time.Since(start))
		if err = cmp.Or(err, response.Body.Close(), json.Unmarshal(body, &page)); err != nil || response.StatusCode != http.StatusOK {
			return nil, errors.Join(err, fmt.Errorf("got %d: %.200s", response.StatusCode, body))
		}
	}
	return times, nil
}

// webhooks sends the import's events to a receiver that only counts them.
func (s *stack) webhooks(ctx context.Context) error {
	var received atomic.Int64
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		received.Add(1)
	}))
	defer receiver.Close()
	s.flags = append(s.flags, "--webhook-url", receiver.URL, "--webhook-secrets", "whsec_"+base64.StdEncoding.EncodeToString([]byte(adminSecret)))
	server, err := s.serve(ctx)
	if err != nil {
		return err
	}
	defer server.stop()
	start, before := time.Now(), received.Load()
	for time.Since(start) < time.Duration(s.Rounds)*s.Duration && received.Load() < int64(s.Accounts) {
		time.Sleep(10 * time.Millisecond)
	}
	fmt.Printf("Webhooks: %.0f a second\n", float64(received.Load()-before)/time.Since(start).Seconds())
	return nil
}
