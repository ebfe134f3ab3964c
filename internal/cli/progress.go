package cli

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progress is a bar on a terminal, and elsewhere a log line now and then.
type progress struct {
	in          invocation
	what        string
	bar         *progressbar.ProgressBar // nil unless stderr is a terminal
	done, total int64
	logged      time.Time
}

const logProgressEvery = 5 * time.Second

// startProgress takes a total that may turn out too small.
func (in invocation) startProgress(what string, total int64) *progress {
	p := &progress{in: in, what: what, total: max(total, 1), logged: time.Now()}
	if file, ok := in.stderr.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.bar = progressbar.NewOptions64(p.total,
			progressbar.OptionSetWriter(file), progressbar.OptionSetDescription(what),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	}
	return p
}

// A failure to draw is no reason to stop the work, so the bar's errors are dropped.
func (p *progress) add(more int) {
	p.done = min(p.done+int64(more), p.total)
	if p.bar != nil {
		_ = p.bar.Set64(p.done)
	} else if time.Since(p.logged) > logProgressEvery {
		p.in.log.Info(p.what, "percent", 100*p.done/p.total)
		p.logged = time.Now()
	}
}

// clear makes room for a line of output.
func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}

func (p *progress) finish() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
}
