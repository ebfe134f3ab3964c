package main

import "embed"

// walkthrough holds the chapters of `roster learn` and the files that they link
// to. It is here because go:embed cannot reach a parent folder.
//
//go:embed docs/*.md docs/tutorial/*.md
//go:embed internal/accounts/register.go internal/cache/absent.go internal/cache/bloom.go
//go:embed internal/cache/cache.go internal/cache/jitter.go internal/cache/lease.go
//go:embed internal/cache/local_lock.go internal/cache/queue.go internal/cache/redis_lock.go
//go:embed internal/cache/scripts/fill.lua internal/cache/soft_expiry.go
//go:embed internal/learn/experiments/classic_lock.go locks/acquire.lua locks/local.go locks/locks.go
//go:embed locks/release.lua store/backup/patrol.go store/backup/recovery.go store/backup/trust.go
//go:embed store/backup/writebehind.go store/scripts/commit.lua
//go:embed store/scripts/require_ready.lua store/scripts/state.lua store/server.go
var walkthrough embed.FS
