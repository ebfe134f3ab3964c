//go:build linux

package faults

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"roster/internal/testenv"
)

// These faults take a process or a link away for a while.

func (r *rig) pause(process interface {
	Pause()
	Resume()
}) {
	process.Pause()
	defer process.Resume()
	time.Sleep(lockTimeout / 2)
	r.linger()
}

// cut breaks the link of one instance, or of both.
func (r *rig) cut(links []*link) {
	defer cutLinks(pick(r.random, links, links[:1], links[1:])...)()
	r.linger()
}

func (r *rig) loseRedisReplies() {
	l := pick(r.random, r.redisLinks...)
	l.DropReplies()
	defer l.Heal()
	r.linger()
}

func (r *rig) killRoster() {
	in := pick(r.random, r.instances...)
	in.Kill()
	r.linger()
	in.start()
}

func (r *rig) killRosters() {
	for _, in := range r.instances {
		in.Kill()
	}
	for _, l := range slices.Concat(r.redisLinks, r.mysqlLinks) {
		l.trap.Store(nil) // the new processes may finish the recovery
	}
	for _, in := range r.instances {
		in.start()
	}
}

func (r *rig) restartWithoutMySQL() {
	defer cutLinks(r.mysqlLinks...)()
	r.killRosters()
	r.awaitReady(r.instances...)
	r.linger()
}

func (r *rig) killMySQL() {
	r.mysql.Kill()
	r.awaitProbes()
	must(r.t, r.mysql.Start(r.t.Context()))
}

// downloadSnapshot looks to Redis like a new replica, and can change its master_replid.
func (r *rig) downloadSnapshot() {
	defer cutLinks(r.mysqlLinks...)()
	download := exec.CommandContext(r.t.Context(), testenv.Program(r.t, "redis-cli"),
		"-u", r.primary().URL(), "--rdb", filepath.Join(r.t.TempDir(), "copy.rdb"))
	if output, err := download.CombinedOutput(); err != nil {
		r.t.Fatalf("redis-cli --rdb: %v\n%s", err, output)
	}
	r.linger()
}

// hangCache saves more profiles at once than an instance has connections to MySQL.
func (r *rig) hangCache() {
	const saves = 32
	in := pick(r.random, r.instances...)
	var session string
	testenv.Eventually(r.t, "a sign-in succeeds", func() bool {
		a, _ := in.call(signInRequest(memberName(r.resident), r.resident))
		session = a.Token
		return session != ""
	})

	var saving sync.WaitGroup
	defer saving.Wait()
	r.cache.Pause()
	defer r.cache.Resume()
	for i := range saves {
		saving.Go(func() {
			a, err := in.call(request{"PUT", "/me/profile", session, map[string]string{"bio": fmt.Sprint("draft ", i)}})
			if err == nil && a.status == http.StatusInternalServerError {
				r.t.Errorf("with the cache hung, a profile save got %+v", a)
			}
		})
	}
	r.awaitProbes() // the first round may come before the saves
	r.linger()
}
