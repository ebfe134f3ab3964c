package app

import (
	"context"
	"sync"
	"time"

	"roster/internal/stored"
)

const (
	// At the end, the mail that is due and the backlog each get this long to drain.
	drainWithin = 5 * time.Second
	pruneEvery  = time.Minute
)

// startWorker runs work until Close ends its context.
func (a *App) startWorker(work func(context.Context)) {
	ctx, stop := context.WithCancel(context.Background())
	var worker sync.WaitGroup
	worker.Go(func() { work(ctx) })
	a.onClose(func() {
		stop()
		worker.Wait()
	})
}

// StartBackup runs write-behind and recovery until Close, which drains the backlog.
func (a *App) StartBackup() {
	a.onClose(func() {
		ctx, cancel := context.WithTimeout(context.Background(), drainWithin)
		defer cancel()
		now, err := a.Store.State(ctx, stored.Progress{})
		if err == nil {
			err = a.Backup.Drain(ctx, now.Last)
		}
		if err != nil {
			a.log.Warn("any backlog stays in Redis, for the next instance to copy", "error", err)
		}
	})
	a.startWorker(a.Backup.Run)
}

func (a *App) startMail() {
	a.startWorker(func(running context.Context) {
		sending, abort := context.WithCancel(context.Background())
		defer abort()
		context.AfterFunc(running, func() { time.AfterFunc(drainWithin, abort) })
		a.mailer.Run(sending, running.Done())
	})
}

// startPruning deletes the events that are older than --keep-events.
func (a *App) startPruning() {
	a.startWorker(func(ctx context.Context) {
		for ctx.Err() == nil {
			// Write-behind reports an outage of the backup, so this need not.
			if err := a.Backup.PruneEvents(ctx, time.Now().Add(-a.config.KeepEvents)); err != nil {
				a.log.Debug("old events were not deleted", "error", err)
			}
			select {
			case <-ctx.Done():
			case <-time.After(min(pruneEvery, a.config.KeepEvents)):
			}
		}
	})
}
