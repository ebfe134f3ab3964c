//go:build unix && !linux

package servers

import (
	"os"
	"os/exec"
	"syscall"
)

// Only Linux can tie a child's life to its parent's.
func dieWithParent(*exec.Cmd) {}

func pause(child *os.Process) {
	_ = child.Signal(syscall.SIGSTOP)
}

func resume(child *os.Process) {
	_ = child.Signal(syscall.SIGCONT)
}
