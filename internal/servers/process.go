// Package servers runs throwaway Redis and MySQL servers on loopback, for the
// tests, the benchmark and the walkthrough. On Linux they die with the process
// that started them; elsewhere the caller must Kill them.
package servers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"time"
)

// ErrNotInstalled means that a server's program is not on the PATH.
var ErrNotInstalled = errors.New("not installed")

const (
	startWithin = 2 * time.Minute
	pollEvery   = 10 * time.Millisecond
)

// process is a server that can be killed and started again.
type process struct {
	program   string
	args      func(port int) []string
	dir       string
	readyLine string // what the server logs once it holds its port and answers
	port      *Port

	mu     sync.Mutex
	child  *os.Process // nil when killed
	exited chan struct{}
}

// Addr returns the server's host:port.
func (p *process) Addr() string {
	return p.port.Addr()
}

// startOnFreePort is the first start.
func (p *process) startOnFreePort(ctx context.Context) (err error) {
	for range 5 {
		if p.port, err = ReservePort(); err != nil {
			return err
		}
		// Try again only if another program has taken the port in the meantime.
		if err = p.Start(ctx); err == nil || p.port.unused() {
			break
		}
	}
	return err
}

// Start starts a killed server again, on the same port and folder, and waits
// until it answers. ctx bounds the wait, and not the server's life.
func (p *process) Start(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	name := filepath.Base(p.program)
	if p.running() {
		return fmt.Errorf("start %s: it is already running", name)
	}
	log, err := os.Create(filepath.Join(p.dir, "server.log"))
	if err != nil {
		return fmt.Errorf("start %s: %w", name, err)
	}
	cmd := exec.Command(p.program, p.args(p.port.Number())...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.dir, log, log
	if err = errors.Join(p.spawn(cmd), log.Close()); err == nil {
		err = p.awaitReady(ctx, log.Name())
	}
	if err != nil {
		p.kill()
		return fmt.Errorf("start %s: %w", name, err)
	}
	return nil
}

func (p *process) spawn(cmd *exec.Cmd) error {
	dieWithParent(cmd)
	started, exited := make(chan error), make(chan struct{})
	go func() {
		// To Linux the parent is the thread, so this one must outlive the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(exited)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // It is killed in the end, and its log explains any other exit.
		}
	}()
	err := <-started
	p.child, p.exited = cmd.Process, exited
	return err
}

// awaitReady watches the child's log. A ping would not do: a stranger that had
// taken the port could answer it.
func (p *process) awaitReady(ctx context.Context, logPath string) error {
	ctx, stop := context.WithTimeout(ctx, startWithin)
	defer stop()
	for {
		running := p.running()
		log, err := os.ReadFile(logPath)
		switch {
		case err != nil:
			return err
		case !running:
			return fmt.Errorf("it exited:\n%s", log)
		case ctx.Err() != nil:
			return fmt.Errorf("%w:\n%s", ctx.Err(), log)
		case bytes.Contains(log, []byte(p.readyLine)):
			return nil
		}
		time.Sleep(pollEvery)
	}
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return p.child != nil
	}
}

// Kill sends SIGKILL and waits for the exit. It is safe to repeat.
func (p *process) Kill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.kill()
}

func (p *process) kill() {
	if p.running() {
		_ = p.child.Kill() // It fails only if the child has just exited.
		<-p.exited
	}
}

// Pause freezes the server: connections stay open, and nothing is answered.
// It needs SIGSTOP, so it panics on Windows.
func (p *process) Pause() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running() {
		pause(p.child)
	}
}

// Resume undoes Pause.
func (p *process) Resume() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running() {
		resume(p.child)
	}
}
