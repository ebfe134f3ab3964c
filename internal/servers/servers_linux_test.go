package servers_test

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"roster/internal/servers"
	"roster/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestMissingProgramsAreNamed(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := servers.StartRedis(t.Context(), t.TempDir()); !errors.Is(err, servers.ErrNotInstalled) {
		t.Errorf("Redis: %v", err)
	}
	if _, err := servers.StartMySQL(t.Context(), t.TempDir()); !errors.Is(err, servers.ErrNotInstalled) {
		t.Errorf("MySQL: %v", err)
	}
}

func TestPathOrderChoosesBetweenMySQLAndMariaDB(t *testing.T) {
	install := func(name string) string {
		program := filepath.Join(t.TempDir(), name)
		must(t, os.WriteFile(program, []byte("#!/bin/sh\nexit 1\n"), 0o700))
		return program
	}
	mysql, mariadb := install("mysqld"), install("mariadbd")
	for first, second := range map[string]string{mysql: mariadb, mariadb: mysql} {
		t.Setenv("PATH", filepath.Dir(first)+":"+filepath.Dir(second))
		if _, err := servers.StartMySQL(t.Context(), t.TempDir()); err == nil || !strings.Contains(err.Error(), first) {
			t.Errorf("got %v, want the failure of %s", err, first)
		}
	}
}

func TestFailedStartQuotesTheLog(t *testing.T) {
	testenv.Program(t, "redis-server")
	_, err := servers.StartRedis(t.Context(), t.TempDir(), "--no-such-option", "1")
	if err == nil || !strings.Contains(err.Error(), "no-such-option") {
		t.Errorf("got %v", err)
	}
}

func TestStrangerOnThePortIsNotTakenForTheServer(t *testing.T) {
	server := testenv.Redis(t)
	server.Kill()
	stranger, err := net.Listen("tcp", server.Addr())
	must(t, err)
	defer stranger.Close()
	if server.Start(t.Context()) == nil {
		t.Error("the start succeeded")
	}
}

func TestReservedPortsDiffer(t *testing.T) {
	// By chance alone, two of so many would all but surely be the same.
	held := map[int]*servers.Port{}
	for range 500 {
		port, err := servers.ReservePort()
		must(t, err)
		if held[port.Number()] != nil {
			t.Fatalf("port %d was given twice", port.Number())
		}
		held[port.Number()] = port
	}
}

func TestServerDiesWithItsParent(t *testing.T) {
	const dirVariable = "ROSTER_TEST_PARENT_DIR"
	if dir := os.Getenv(dirVariable); dir != "" {
		server, err := servers.StartRedis(t.Context(), dir)
		must(t, err)
		defer server.Kill()
		fmt.Println(server.Addr())
		_, _ = fmt.Scanln() // until it is killed
		return
	}

	testenv.Program(t, "redis-server")
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), dirVariable+"="+t.TempDir())
	stdin, err := parent.StdinPipe()
	must(t, err)
	defer stdin.Close()
	stdout, err := parent.StdoutPipe()
	must(t, err)
	must(t, parent.Start())
	addr, err := bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	conn, err := net.Dial("tcp", strings.TrimSpace(addr))
	must(t, err)
	defer conn.Close()

	must(t, parent.Process.Kill())
	_ = parent.Wait()

	must(t, conn.SetReadDeadline(time.Now().Add(30*time.Second)))
	if _, err := conn.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the server outlived its parent")
		_, _ = fmt.Fprint(conn, "SHUTDOWN NOSAVE\r\n")
	}
}
