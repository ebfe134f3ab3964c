package cli_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"roster/internal/apptest"
	"roster/internal/testenv"
)

func TestEmbeddedKeepsEveryAcknowledgedAccountThroughKill9(t *testing.T) {
	config := apptest.Embedded(t)
	config.DataDir = filepath.Join(config.DataDir, "my data #1?")
	roster := install(t, config)
	first := roster.serve()
	if !strings.Contains(first.banner, "embedded") {
		t.Errorf("the mode is not named: %s", first.banner)
	}
	roster.run(1, "in use by another `roster serve`", "serve")

	acknowledged := make(chan string)
	var clients sync.WaitGroup
	for client := range 4 {
		clients.Go(func() {
			for i, status := 0, -1; status != 0; i++ {
				name := fmt.Sprint("user", client, "-", i)
				if status, _ = first.call("POST", "/api/v1/accounts", "", signUpBody(name)); status == http.StatusCreated {
					acknowledged <- name
				}
			}
		})
	}
	go func() { clients.Wait(); close(acknowledged) }()
	var names []string
	for name := range acknowledged {
		if names = append(names, name); len(names) == 30 {
			_ = first.Process.Kill()
		}
	}

	second := roster.serve()
	for _, name := range names {
		second.signIn(http.StatusCreated, name+"@example.com")
	}
}

func TestSIGTERMFinishesRequestsAndDrainsTheBacklog(t *testing.T) {
	roster := install(t, apptest.Real(t))
	server := roster.serve()
	address := strings.TrimPrefix(server.url, "http://")
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	answers := bufio.NewReader(conn)
	wantStatus := func(want int) {
		t.Helper()
		response, err := http.ReadResponse(answers, nil)
		if err != nil || response.StatusCode != want {
			t.Fatalf("got %v, %v; want %d", response, err, want)
		}
		_ = response.Body.Close()
	}

	// 100 Continue shows that the handler is waiting for the body.
	body := signUpBody("ann")
	_, _ = fmt.Fprintf(conn, "POST /api/v1/accounts HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\n"+
		"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n", len(body))
	wantStatus(http.StatusContinue)
	if err := server.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, "new requests to be refused", func() bool { status, _ := server.call("GET", "/healthz", "", ""); return status == 0 })
	_, _ = io.WriteString(conn, body)
	wantStatus(http.StatusCreated)

	if err := server.Wait(); err != nil {
		t.Errorf("exit: %v", err)
	}
	roster.run(0, `{"ready":true,"accounts":1,"backlog":0,"backlog_age_seconds":0}`, "status", "--json")
}
