package servers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// Redis is a redis-server.
type Redis struct {
	process
}

// StartRedis starts a Redis that keeps its files in dir. It saves nothing by
// itself unless args, such as "--appendonly", "yes", say so.
func StartRedis(ctx context.Context, dir string, args ...string) (*Redis, error) {
	return startRedis(ctx, dir, "Ready to accept connections", func(port int) []string {
		return append([]string{
			"--bind", "127.0.0.1", "--port", strconv.Itoa(port),
			"--save", "", "--repl-diskless-sync-delay", "0",
		}, args...)
	})
}

// StartSentinel starts a Sentinel from the text of its configuration file.
func StartSentinel(ctx context.Context, dir, config string) (*Redis, error) {
	const file = "sentinel.conf"
	if err := os.WriteFile(filepath.Join(dir, file), []byte(config), 0o600); err != nil {
		return nil, err
	}
	return startRedis(ctx, dir, "Sentinel ID is", func(port int) []string {
		return []string{file, "--sentinel", "--bind", "127.0.0.1", "--port", strconv.Itoa(port)}
	})
}

func startRedis(ctx context.Context, dir, readyLine string, args func(port int) []string) (*Redis, error) {
	program, err := exec.LookPath("redis-server")
	if err != nil {
		return nil, fmt.Errorf("redis-server is %w: install Redis 7 or later (Debian: redis-server), and put it on the PATH", ErrNotInstalled)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	r := &Redis{process{program: program, args: args, dir: dir, readyLine: readyLine}}
	if err := r.startOnFreePort(ctx); err != nil {
		return nil, err
	}
	return r, nil
}

// URL returns redis://host:port.
func (r *Redis) URL() string {
	return "redis://" + r.Addr()
}

// Dir returns the folder of the snapshot, the append-only file and server.log.
func (r *Redis) Dir() string {
	return r.dir
}
