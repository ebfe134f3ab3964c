//go:build linux

package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"roster/internal/servers"
)

// server is Roster or a baseline, in a process of its own.
type server struct {
	addr string
	pid  int
	// startup is the time from the process's start to its first 200 on /readyz.
	startup time.Duration
	stop    func()
}

func (b *bench) start(ctx context.Context, program string, args ...string) (*server, error) {
	port, err := servers.ReservePort()
	if err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(b.newDir(), "log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	command := exec.Command(program, append(args, "--listen", port.Addr())...)
	command.Stdout, command.Stderr = log, log
	start := time.Now()
	if err := command.Start(); err != nil {
		return nil, err
	}
	s := &server{addr: port.Addr(), pid: command.Process.Pid, stop: sync.OnceFunc(func() {
		_ = command.Process.Signal(syscall.SIGTERM)
		_ = command.Wait()
	})}
	b.onClose(s.stop)

	for s.once(get("/readyz", ""), http.StatusOK) != nil {
		if ctx.Err() != nil || time.Since(start) > time.Minute {
			logged, _ := os.ReadFile(log.Name())
			return nil, fmt.Errorf("%s did not become ready:\n%s", program, logged)
		}
		time.Sleep(2 * time.Millisecond)
	}
	s.startup = time.Since(start)
	return s, nil
}

// The figures below are zero once a process has gone.

func cpuTime(pid int) time.Duration {
	process, _ := procfs.NewProc(pid)
	stat, _ := process.Stat()
	return time.Duration(stat.CPUTime() * float64(time.Second))
}

func peakMB(pid int) float64 {
	process, _ := procfs.NewProc(pid)
	status, _ := process.NewStatus()
	return float64(status.VmHWM) / 1e6
}
