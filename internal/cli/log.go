package cli

import (
	"bufio"
	"io"
	"sync"
	"time"
)

// logDelay is the longest that a line waits, and so the most that a crash loses.
const logDelay = 10 * time.Millisecond

// logBuffer gathers lines, to spare each request a write of its own.
type logBuffer struct {
	mu     sync.Mutex
	out    io.Writer
	buffer *bufio.Writer
}

func newLogBuffer(out io.Writer) *logBuffer {
	return &logBuffer{out: out, buffer: bufio.NewWriter(out)}
}

// Write takes one line, and never splits it.
func (l *logBuffer) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.buffer.Buffered() == 0 {
		time.AfterFunc(logDelay, l.flush)
	} else if len(line) > l.buffer.Available() {
		l.writeOut()
	}
	return l.buffer.Write(line)
}

func (l *logBuffer) flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.writeOut()
}

func (l *logBuffer) writeOut() {
	if l.buffer.Flush() != nil {
		l.buffer.Reset(l.out) // a full disk must not end the log for good
	}
}
