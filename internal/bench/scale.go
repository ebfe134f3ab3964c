//go:build linux

package main

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

func (b *bench) scale(ctx context.Context) error {
	started := len(b.closers)
	if _, err := b.importAndRestore(ctx, b.Accounts/10); err != nil {
		return err
	}
	b.closeDownTo(started)
	s, err := b.importAndRestore(ctx, b.Accounts)
	if err != nil {
		return err
	}
	large, err := s.serveReader(ctx, b.Accounts)
	if err != nil {
		return err
	}
	_, small, err := b.serveSmall(ctx)
	if err != nil {
		return err
	}
	for _, work := range readWorks {
		_, err := b.compare(work.name,
			b.reading(ctx, fmt.Sprint(small.accounts, " accounts"), small, work.call),
			b.reading(ctx, fmt.Sprint(large.accounts, " accounts"), large, work.call))
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) importAndRestore(ctx context.Context, accounts int) (*stack, error) {
	s, err := b.newStack(ctx)
	if err != nil {
		return nil, err
	}
	client := redis.NewClient(&redis.Options{Addr: s.redis.Addr(), ReadTimeout: time.Minute})
	defer client.Close()
	usedMemory := func() (int, error) {
		return strconv.Atoi(client.InfoMap(ctx, "memory").Item("Memory", "used_memory"))
	}
	empty, err := usedMemory()
	if err != nil {
		return nil, err
	}
	imported, err := s.populate(ctx, accounts)
	if err != nil {
		return nil, err
	}
	full, err := usedMemory()
	if err != nil {
		return nil, err
	}
	if err := client.FlushAll(ctx).Err(); err != nil {
		return nil, err
	}
	restored, err := s.command(ctx, "restore")
	if err != nil {
		return nil, err
	}
	verified, err := s.command(ctx, "verify")
	if err != nil {
		return nil, err
	}
	fmt.Printf("%d accounts, at %d bytes each in Redis\n", accounts, (full-empty)/accounts)
	for i, run := range []usage{imported, restored, verified} {
		fmt.Printf("  %-8s %7s %7.0f a second, peak %.0f MB\n",
			[]string{"import", "restore", "verify"}[i], short(run.took), float64(accounts)/run.took.Seconds(), run.peakMB)
	}
	return s, nil
}

func (b *bench) embedded(ctx context.Context) error {
	populated := b.newEmbeddedStack()
	if _, err := populated.populate(ctx, smallPopulation); err != nil {
		return err
	}
	var empty, full []time.Duration
	for range b.Rounds {
		for times, s := range map[*[]time.Duration]*stack{&empty: b.newEmbeddedStack(), &full: populated} {
			server, err := s.serve(ctx)
			if err != nil {
				return err
			}
			server.stop()
			*times = append(*times, server.startup)
		}
	}
	fmt.Printf("Start to ready: %s when empty, %s with %d accounts\n", short(percentile(empty, 50)), short(percentile(full, 50)), smallPopulation)
	return nil
}
