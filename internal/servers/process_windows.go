package servers

import (
	"os"
	"os/exec"
)

// Only Linux can tie a child's life to its parent's.
func dieWithParent(*exec.Cmd) {}

func pause(*os.Process) {
	panic("servers: Windows has no SIGSTOP")
}

func resume(*os.Process) {
	panic("servers: Windows has no SIGCONT")
}
