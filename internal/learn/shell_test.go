//go:build unix

package learn_test

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"roster/internal/learn/book"
	"roster/internal/testenv"
)

type example struct{ chapter, command, output string }

// shellExamples returns the commands of the chapters' console blocks, in order.
func shellExamples(t *testing.T) (examples []example) {
	chapters, err := book.Open(project)
	if err != nil {
		t.Fatal(err)
	}
	for _, chapter := range chapters.Chapters {
		page, err := chapters.Page(chapter.Path)
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range page.Blocks {
			if len(block.Code) == 0 || block.Code[0].Kind != "command" {
				continue
			}
			for _, line := range block.Code {
				switch line.Kind {
				case "command":
					examples = append(examples, example{chapter: chapter.Path, command: line.Text})
				case "output":
					examples[len(examples)-1].output += line.Text + "\n"
				default:
					examples[len(examples)-1].command += "\n" + line.Text
				}
			}
		}
	}
	return examples
}

// setUp stands in for the lines that the first chapter asks the reader to adapt.
func setUp(t *testing.T) string {
	dsn := testenv.Database(t)
	database, err := mysql.ParseDSN(dsn)
	if err != nil {
		t.Fatal(err)
	}
	web, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer web.Close()
	host, port, _ := net.SplitHostPort(database.Addr)
	return "REDIS=" + testenv.Redis(t).URL() + "\nDSN='" + dsn + "'\nWEB=" + web.Addr().String() +
		"\nsql() { mysql --no-defaults -h " + host + " -P " + port + " -u root --table " + database.DBName + ` -e "$1"; }` + "\n"
}

func TestTheChaptersShellExamples(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"bash", "curl", "redis-cli", "mysql"} {
		testenv.Program(t, program)
	}
	const separator = "@@ next example @@"
	examples, dir, binary := shellExamples(t), t.TempDir(), testenv.Binary(t)
	script := setUp(t)
	for _, example := range examples {
		script += example.command + "\necho '" + separator + "'\n"
	}

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	shell := exec.CommandContext(ctx, "bash", "-c", script+"kill $(jobs -p); wait")
	shell.Env = []string{"PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir}
	// A script that hangs is ended along with the server that it started.
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	shell.Cancel = func() error { return syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) }
	shell.Stderr = t.Output()
	output, err := shell.Output()

	outputs := strings.Split(strings.ReplaceAll(string(output), "\r", ""), separator+"\n")
	for i, got := range outputs[:len(outputs)-1] {
		pattern := strings.ReplaceAll(regexp.QuoteMeta(squeezed(examples[i].output)), "…", ".*")
		if !regexp.MustCompile("^" + pattern + "$").MatchString(squeezed(got)) {
			t.Errorf("%s:\n$ %s\nprinted:\n%s\nand the chapter says:\n%s", examples[i].chapter, examples[i].command, got, examples[i].output)
		}
	}
	if ran := len(outputs) - 1; err != nil || ran == 0 || ran != len(examples) {
		t.Errorf("%d of %d examples ran: %v", ran, len(examples), err)
	}
}

// squeezed drops indentation, in which versions of uniq differ.
func squeezed(text string) string {
	return regexp.MustCompile(`(?m)^ +`).ReplaceAllString(strings.TrimSpace(text), "")
}
