package app

import (
	"bytes"
	"database/sql"
	"io"
	"net"
	"sync/atomic"
	"testing"

	"roster/internal/servers"
	"roster/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// relay is one address before a server. A change of upstream leaves the open
// connections where they are.
type relay struct {
	address  string
	upstream atomic.Value
}

// startRelay replaces from with to in what the clients send.
func startRelay(t *testing.T, upstream, from, to string) *relay {
	listener := listen(t)
	r := &relay{address: listener.Addr().String()}
	r.upstream.Store(upstream)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go r.carry(client, []byte(from), []byte(to))
		}
	}()
	return r
}

func (r *relay) carry(client net.Conn, from, to []byte) {
	defer client.Close()
	server, err := net.Dial("tcp", r.upstream.Load().(string))
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(client, server)
		_ = client.Close()
	}()
	for buffer := make([]byte, 64<<10); ; {
		size, err := client.Read(buffer)
		if err != nil {
			return
		}
		_, _ = server.Write(bytes.ReplaceAll(buffer[:size], from, to))
	}
}

// ownMySQL has the database "roster", and a user of that name who, unlike root,
// must obey read_only.
type ownMySQL struct {
	*servers.MySQL
	t    *testing.T
	root *sql.DB
}

func startOwnMySQL(t *testing.T) ownMySQL {
	server := testenv.MySQL(t)
	root, err := sql.Open("mysql", "root@tcp("+server.Addr()+")/")
	must(t, err)
	t.Cleanup(func() { _ = root.Close() })
	m := ownMySQL{server, t, root}
	m.exec("CREATE DATABASE roster")
	for _, user := range []string{"roster@localhost", "roster@'127.0.0.1'"} {
		m.exec("CREATE USER " + user + " IDENTIFIED BY 's3cret'")
		m.exec("GRANT ALL ON roster.* TO " + user)
	}
	return m
}

func (m ownMySQL) exec(statement string) {
	m.t.Helper()
	_, err := m.root.ExecContext(m.t.Context(), statement)
	must(m.t, err)
}

func dsnAt(address string) string { return "roster:s3cret@tcp(" + address + ")/roster" }
