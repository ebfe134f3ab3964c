// Package embedded runs stand-ins for Redis and MySQL inside the process, so
// that Roster needs nothing installed.
package embedded

import (
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"
	"github.com/redis/go-redis/v9"
)

// Redis is an in-memory Redis on loopback, behind a random password.
type Redis struct {
	server   *miniredis.Miniredis
	password string
	client   *redis.Client
	expiry   *expiry
	clock    *time.Ticker
	stop     chan struct{}
	stopped  sync.WaitGroup
}

// StartRedis starts an empty Redis.
func StartRedis() (*Redis, error) {
	r := &Redis{server: miniredis.NewMiniRedis(), password: rand.Text(), stop: make(chan struct{})}
	r.server.RequireAuth(r.password)
	if err := r.server.StartAddr("127.0.0.1:0"); err != nil {
		return nil, fmt.Errorf("start the embedded Redis: %w", err)
	}
	r.client = redis.NewClient(&redis.Options{Addr: r.server.Addr(), Password: r.password, ContextTimeoutEnabled: true})
	r.expiry = newExpiry(r.client)
	r.hookCommands()
	r.clock = time.NewTicker(time.Second)
	r.stopped.Go(r.expireKeys)
	return r, nil
}

// hookCommands shows each command to expiry. It also gives this boot a
// master_replid, which miniredis lacks, so that the same scripts run here as on a
// real server.
func (r *Redis) hookCommands() {
	id := make([]byte, 20)
	_, _ = rand.Read(id) // never fails
	info := fmt.Sprintf("# Replication\r\nrole:master\r\nmaster_replid:%x\r\n", id)
	r.server.Server().SetPreHook(func(peer *server.Peer, command string, args ...string) bool {
		r.expiry.observe(command, args)
		// The scripts ask for other sections too, and do without their fields.
		if command != "INFO" || len(args) != 1 {
			return false
		}
		peer.WriteBulk(info)
		return true
	})
}

func (r *Redis) expireKeys() {
	defer r.clock.Stop()
	defer r.expiry.stop()
	for {
		select {
		case <-r.stop:
			return
		case <-r.clock.C:
			_ = r.expiry.tick() // the next tick tries again
		}
	}
}

// URL is the server's address with its password.
func (r *Redis) URL() string { return "redis://:" + r.password + "@" + r.server.Addr() }

// Client returns a client that Close closes.
func (r *Redis) Client() *redis.Client { return r.client }

// FastForward shortens every TTL, as if that much time had passed.
func (r *Redis) FastForward(by time.Duration) { r.server.FastForward(by) }

// SetTime stops the clock at a moment. TIME gives that moment from then on, and
// only FastForward runs the TTLs.
func (r *Redis) SetTime(now time.Time) {
	r.clock.Stop()
	r.server.SetTime(now)
}

// Close stops the server, and its data is gone.
func (r *Redis) Close() {
	close(r.stop)
	r.stopped.Wait()
	_ = r.client.Close()
	r.server.Close()
}
