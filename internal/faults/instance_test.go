//go:build linux

package faults

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"roster/internal/servers"
	"roster/internal/testenv"
	"roster/internal/testenv/passkey"
	"roster/internal/totp"
)

const (
	lockTimeout = 300 * time.Millisecond
	// A client gives up after this long, and then knows nothing.
	clientTimeout = 8 * time.Second
)

// instance is a `roster serve` process.
type instance struct {
	t       *testing.T
	port    *servers.Port
	args    []string
	logPath string
	http    *http.Client

	process *os.Process
	exited  chan struct{}
	// halted is set while the test has killed or paused the process.
	halted atomic.Bool
	starts atomic.Int64
}

func startInstance(t *testing.T, flags ...string) *instance {
	t.Helper()
	port, err := servers.ReservePort()
	must(t, err)
	in := &instance{
		t: t, port: port, logPath: filepath.Join(t.ArtifactDir(), "roster-"+port.Addr()+".log"),
		http: &http.Client{Timeout: clientTimeout, Transport: &http.Transport{MaxIdleConnsPerHost: clients}},
		args: append([]string{
			"serve", "--listen", port.Addr(), "--lock-timeout", lockTimeout.String(),
			"--argon2-memory", "8", "--argon2-time", "1",
			"--limit-wrong-passwords", "0", "--limit-account-mails", "off",
		}, flags...),
	}
	in.start()
	t.Cleanup(in.showBackupErrors)
	t.Cleanup(in.Kill)
	return in
}

// showBackupErrors may explain a failure that happened without -artifacts.
func (in *instance) showBackupErrors() {
	if !in.t.Failed() {
		return
	}
	log, _ := os.ReadFile(in.logPath)
	lines := regexp.MustCompile(`.*level=ERROR msg=".*\n`).FindAllString(string(log), -1)
	in.t.Logf("the last errors of %s, without those of requests:\n%s", in.port.Addr(), strings.Join(lines[max(0, len(lines)-5):], ""))
}

var secretKey = totp.NewKey()

// command keeps the developer's own ROSTER_ variables from the program.
func command(t *testing.T, args ...string) *exec.Cmd {
	program := testenv.Binary
	if *release1 {
		program = testenv.Release1
	}
	cmd := exec.Command(program(t), args...)
	cmd.Env, cmd.SysProcAttr = []string{"ROSTER_SECRET_KEYS=" + secretKey, "ROSTER_RENAME_EVERY=0s"}, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

func (in *instance) start() {
	in.t.Helper()
	log, err := os.OpenFile(in.logPath, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(in.t, err)
	defer log.Close()
	cmd := command(in.t, in.args...)
	cmd.Stdout, cmd.Stderr = log, log
	in.starts.Add(1)
	must(in.t, cmd.Start())
	in.halted.Store(false)
	exited := make(chan struct{})
	in.process, in.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait() // answers reports an exit that nobody asked for
		close(exited)
	}()
	testenv.Eventually(in.t, "Roster starts", func() bool { return in.answers("/healthz") })
}

// answers reports whether path gives 200. It ends the test if the process has died.
func (in *instance) answers(path string) bool {
	in.t.Helper()
	select {
	case <-in.exited:
		log, _ := os.ReadFile(in.logPath)
		in.t.Fatalf("Roster exited by itself. Its log ends:\n%s", log[max(0, len(log)-4000):])
	default:
	}
	return in.servesPage(path)
}

// servesPage is like answers, but any goroutine may call it.
func (in *instance) servesPage(path string) bool {
	response, err := in.http.Get("http://" + in.port.Addr() + path)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body) // so that the connection is used again
	return err == nil && response.StatusCode == http.StatusOK
}

func (in *instance) Kill() {
	in.halted.Store(true)
	_ = in.process.Kill() // it fails only if the process has gone already
	<-in.exited
}

func (in *instance) Pause() {
	in.halted.Store(true)
	must(in.t, in.process.Signal(syscall.SIGSTOP))
}

func (in *instance) Resume() {
	must(in.t, in.process.Signal(syscall.SIGCONT))
	in.halted.Store(false)
}

type request struct {
	method, path, session string
	body                  map[string]string
}

// answer has the fields of every reply that the suite reads.
type answer struct {
	status           int
	ID, Code, Detail string
	Errors           []struct{ Pointer string }
	Available        bool
	Token            string
	Account          struct{ ID, Username, Email string }
	passkey.Prompt
	Secret        string
	RecoveryCodes []string `json:"recovery_codes"`
}

func (in *instance) call(r request) (answer, error) {
	var body []byte
	if r.body != nil {
		members := map[string]json.RawMessage{}
		for name, value := range r.body {
			if members[name], _ = json.Marshal(value); name == "credential" { // the one member that is an object
				members[name] = json.RawMessage(value)
			}
		}
		body, _ = json.Marshal(members) // all of them are JSON
	}
	message, err := http.NewRequest(r.method, "http://"+in.port.Addr()+"/api/v1"+r.path, bytes.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	message.Header.Set("Content-Type", "application/json")
	if r.session != "" {
		message.Header.Set("Authorization", "Bearer "+r.session)
	}
	response, err := in.http.Do(message)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	a := answer{status: response.StatusCode}
	if response.ContentLength != 0 {
		err = json.NewDecoder(response.Body).Decode(&a)
	}
	return a, err
}

func nameCheckRequest(name string) request {
	return request{method: "GET", path: "/usernames/" + name}
}

func deletionRequest(session string, password int) request {
	return request{"DELETE", "/me", session, map[string]string{"password": passwordText(password)}}
}

func signUpRequest(name, email string, password int) request {
	return request{method: "POST", path: "/accounts", body: map[string]string{"username": name, "email": email, "password": passwordText(password)}}
}

func signInRequest(login string, password int) request {
	return request{method: "POST", path: "/sessions", body: map[string]string{"login": login, "password": passwordText(password)}}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
