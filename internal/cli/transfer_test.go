package cli_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"roster/internal/accounts"
	"roster/internal/app"
	"roster/internal/apptest"
	"roster/internal/testenv"
)

// transferCommand runs the real binary on config's stores.
func transferCommand(t *testing.T, config app.Config, args ...string) *exec.Cmd {
	stores := []string{"--data-dir", config.DataDir, "--redis", config.Redis, "--mysql", config.MySQL}
	return exec.CommandContext(t.Context(), testenv.Binary(t), append(stores, args...)...)
}

// runTransfer returns the command's stdout.
func runTransfer(t *testing.T, command *exec.Cmd, wantCode int) string {
	t.Helper()
	var stdout, stderr strings.Builder
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState.ExitCode() != wantCode {
		t.Fatalf("%v: %v, want exit code %d\n%.1000s%s", command.Args, err, wantCode, &stdout, &stderr)
	}
	return stdout.String()
}

func fileToImport(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestImportAndExportWithAndWithoutServe(t *testing.T) {
	file := fileToImport(t, "users.csv", "username;email;password_hash;created_at\n"+
		"ann;ann@example.com;;01/02/2024\n"+
		"bob;bob@example.com;;"+strings.Repeat("x", 2<<20)+"\n"+
		"cat;cat@example.com;;\n")
	const refusal = "line 3: the line is longer than the limit of 1 MiB\n"
	for _, serving := range []bool{false, true} {
		t.Run(fmt.Sprint("serving=", serving), func(t *testing.T) {
			config := apptest.Embedded(t)
			var site *apptest.Instance
			if serving {
				site = apptest.Start(t, config)
			}
			for _, step := range []struct{ flag, want string }{
				{"--dry-run", "2 would be imported, 0 already there, 1 refused\n"},
				{"--dry-run=false", "2 imported, 0 already there, 1 refused\n"},
				{"--dry-run=false", "0 imported, 2 already there, 1 refused\n"},
			} {
				if got := runTransfer(t, transferCommand(t, config, "import", file, "--date-order=dmy", step.flag), 1); got != refusal+step.want {
					t.Errorf("%s: got %q, want %q", step.flag, got, step.want)
				}
			}
			for name, args := range map[string][]string{"out.JSONL": {"export"}, "out.csv": {"export", "--format", "csv"}} {
				exported := runTransfer(t, transferCommand(t, config, args...), 0)
				if !strings.Contains(exported, "2024-02-01T00:00:00.000Z") {
					t.Errorf("%s: %s", name, exported)
				}
				got := runTransfer(t, transferCommand(t, config, "import", fileToImport(t, name, exported)), 0)
				if got != "0 imported, 2 already there, 0 refused\n" {
					t.Errorf("%s: %s", name, got)
				}
			}

			if !serving {
				site = apptest.Start(t, config)
			}
			if name, err := site.Accounts.CheckUsername(t.Context(), accounts.Caller{Local: true}, "Ann"); err != nil || name.Refusal == nil {
				t.Errorf("the server does not know the imported name: %+v, %v", name, err)
			}
			if mail, _ := os.ReadDir(filepath.Join(config.DataDir, "mail")); len(mail) > 0 {
				t.Errorf("the import sent mail: %v", mail)
			}
		})
	}
}

func TestImportGoesOnAfterKill9(t *testing.T) {
	const rows = 3000
	// Wide rows leave few of them in the pipe and the reader's buffer.
	bio := strings.Repeat("b", 900)
	var lines strings.Builder
	for i := range rows {
		fmt.Fprintf(&lines, `{"username":"user%d","email":"user%d@example.com","bio":"%s"}`+"\n", i, i, bio)
	}
	file := lines.String()

	for name, newConfig := range map[string]func(testing.TB) app.Config{"embedded": apptest.Embedded, "real": apptest.Real} {
		t.Run(name, func(t *testing.T) {
			config := newConfig(t)
			killed := transferCommand(t, config, "import", "-", "--format=jsonl")
			stdin, err := killed.StdinPipe()
			if err == nil {
				err = killed.Start()
			}
			if err != nil {
				t.Fatal(err)
			}
			// Once this write returns, some batches are in, and the import cannot have ended.
			if _, err := io.WriteString(stdin, file[:len(file)*2/3]); err != nil {
				t.Error(err)
			}
			if err := killed.Process.Kill(); err != nil {
				t.Error(err)
			}
			_ = killed.Wait()

			again := transferCommand(t, config, "import", "-", "--format=jsonl")
			again.Stdin = strings.NewReader(file)
			var imported, skipped int
			report := runTransfer(t, again, 0)
			_, err = fmt.Sscanf(report, "%d imported, %d already there, 0 refused", &imported, &skipped)
			// Embedded Redis dies with the process, and may take every batch with it.
			if err != nil || imported+skipped != rows || imported == 0 || skipped == 0 && name == "real" {
				t.Errorf("second run: %s", report)
			}

			exported := runTransfer(t, transferCommand(t, config, "export"), 0)
			names := map[string]bool{}
			for line := range strings.Lines(exported) {
				_, rest, _ := strings.Cut(line, `"username":"`)
				username, _, _ := strings.Cut(rest, `"`)
				names[username] = true
			}
			if lines, bios := strings.Count(exported, "\n"), strings.Count(exported, bio); lines != rows || len(names) != rows || bios != rows {
				t.Errorf("%d lines, %d names and %d profiles, want %d of each", lines, len(names), bios, rows)
			}
			runTransfer(t, transferCommand(t, config, "verify"), 0)
		})
	}
}
