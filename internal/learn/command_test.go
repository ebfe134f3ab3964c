package learn_test

import (
	"bufio"
	"encoding/json"
	"html"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"roster/internal/learn/experiments"
	"roster/internal/testenv"
)

// learnCommand runs the binary in an empty folder, which is its temporary folder
// too. Every flag or variable that names a store or a mail server points to a
// trap. In the end, the folder must be empty and the trap untouched.
func learnCommand(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	trap, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var touched atomic.Bool
	go func() {
		for {
			connection, err := trap.Accept()
			if err != nil {
				return
			}
			touched.Store(true)
			connection.Close()
		}
	}()
	dir, address := t.TempDir(), trap.Addr().String()
	t.Cleanup(func() {
		trap.Close()
		if left, _ := os.ReadDir(dir); len(left) > 0 || touched.Load() {
			t.Errorf("files left: %v; a configured server was called: %t", left, touched.Load())
		}
	})

	args = append([]string{"learn", "--redis", "redis://" + address, "--data-dir", filepath.Join(dir, "data")}, args...)
	command := exec.CommandContext(t.Context(), testenv.Binary(t), args...)
	command.Dir = dir
	command.Env = append(os.Environ(), "TMPDIR="+dir, "ROSTER_MYSQL=root@tcp("+address+")/roster", "ROSTER_CACHE_REDIS=redis://"+address,
		"ROSTER_SMTP=smtp://"+address, "ROSTER_MAIL_FROM=roster@example.com", "ROSTER_DURABILITY=replica", "ROSTER_METRICS_LISTEN="+address)
	return command
}

func TestAnExperimentInTheTerminal(t *testing.T) {
	t.Parallel()
	output, err := learnCommand(t, "race", "--json", "--set", "people=3").Output()
	if err != nil {
		t.Fatal(err)
	}
	var result struct {
		Experiment string
		Variants   []struct {
			Name    string
			Winners int
		}
	}
	if err := json.Unmarshal(output, &result); err != nil || result.Experiment != "race" || len(result.Variants) != 3 ||
		result.Variants[0].Name != "no-lock" || result.Variants[0].Winners != 3 {
		t.Errorf("%v: %s", err, output)
	}
}

func TestTheCommandsRefusals(t *testing.T) {
	t.Parallel()
	var names []string
	for _, experiment := range experiments.All() {
		names = append(names, experiment.Name)
	}
	all := strings.Join(names, ", ")
	for args, want := range map[string]string{
		"nothing":                all,
		"--listen 0.0.0.0:0":     "must be on loopback",
		"--json":                 "need an experiment",
		"race --set people=9000": "from 2 to 12",
	} {
		if output, err := learnCommand(t, strings.Fields(args)...).CombinedOutput(); err == nil || !strings.Contains(string(output), want) {
			t.Errorf("learn %s: %v: %s", args, err, output)
		}
	}
	help, err := learnCommand(t, "--help").Output()
	if err != nil || !strings.Contains(strings.Join(strings.Fields(string(help)), " "), all) {
		t.Errorf("the help does not list the experiments: %v: %s", err, help)
	}
}

func TestTheBinaryServesEverythingWithoutACheckout(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send an interrupt")
	}
	t.Parallel()
	command := learnCommand(t, "--listen", "127.0.0.1:0")
	stdout, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = command.Process.Signal(os.Interrupt)
		if err := command.Wait(); err != nil {
			t.Errorf("after an interrupt: %v", err)
		}
	}()
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	site := regexp.MustCompile(`http://\S+`).FindString(line)

	if got := signUpByForm(t, site, "ann"); got.status != http.StatusSeeOther {
		t.Errorf("a sign-up on the board got %d", got.status)
	}
	checkout, chapters := startSite(t), ""
	for path, body := range crawl(t, site) {
		if !strings.Contains(path, "/tutorial/") {
			continue
		}
		chapters += body
		// A link to a file that is not embedded would have become plain text.
		if body != send(t, "GET", checkout+path, "").body {
			t.Errorf("%s differs from the checkout's: add the files that it links to to walkthrough.go", path)
		}
	}
	for _, experiment := range experiments.All() {
		if !strings.Contains(chapters, `data-name="`+experiment.Name+`"`) {
			t.Errorf("no chapter runs %s", experiment.Name)
		}
	}
}

var reference = regexp.MustCompile(`(?:href|src)="([^"]+)"`)

// crawl returns, by path, everything on the site that the first page leads to.
func crawl(t *testing.T, site string) map[string]string {
	pages := map[string]string{}
	var visit func(path string)
	visit = func(path string) {
		if _, seen := pages[path]; seen {
			return
		}
		page := send(t, "GET", site+path, "")
		if pages[path] = page.body; page.status >= http.StatusBadRequest {
			t.Errorf("%s: %d", path, page.status)
		}
		for _, match := range reference.FindAllStringSubmatch(page.body, -1) {
			target, err := (&url.URL{Path: path}).Parse(html.UnescapeString(match[1]))
			if err == nil && target.Host == "" {
				visit(target.Path)
			}
		}
	}
	visit("/learn/")
	return pages
}
