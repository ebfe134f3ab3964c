//go:build linux

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"
)

// client is one keep-alive connection. It shares the cores with the server, so
// it is leaner than net/http, whose cost would pull every ratio towards 1.
type client struct {
	net.Conn
	reader *bufio.Reader
	body   []byte
}

func (s *server) dial() (*client, error) {
	conn, err := net.Dial("tcp", s.addr)
	if err != nil {
		return nil, err
	}
	// The longest load lasts for a whole refill.
	return &client{Conn: conn, reader: bufio.NewReader(conn)}, conn.SetDeadline(time.Now().Add(time.Hour))
}

// do returns the status, and leaves the answer in c.body.
func (c *client) do(request []byte) (int, error) {
	if _, err := c.Write(request); err != nil {
		return 0, err
	}
	status, length := 0, 0
	for {
		line, err := c.reader.ReadSlice('\n')
		if err != nil {
			return 0, err
		}
		if rest, ok := bytes.CutPrefix(line, []byte("HTTP/1.1 ")); ok {
			status, err = strconv.Atoi(string(rest[:3]))
		} else if rest, ok := bytes.CutPrefix(line, []byte("Content-Length: ")); ok {
			length, err = strconv.Atoi(string(bytes.TrimSpace(rest)))
		} else if len(line) == len("\r\n") {
			break
		}
		if err != nil {
			return 0, err
		}
	}
	c.body = append(c.body[:0], make([]byte, length)...)
	_, err := io.ReadFull(c.reader, c.body)
	return status, err
}

func (c *client) expect(request []byte, want int) error {
	status, err := c.do(request)
	if err == nil && status != want {
		return fmt.Errorf("got %d, want %d: %s", status, want, c.body)
	}
	return err
}

func (s *server) once(request []byte, want int) error {
	c, err := s.dial()
	if err != nil {
		return err
	}
	defer c.Close()
	return c.expect(request, want)
}

func (s *server) signIn(name string) (token string, err error) {
	c, err := s.dial()
	if err != nil {
		return "", err
	}
	defer c.Close()
	if err := c.expect(send("POST", "/api/v1/sessions", "", fmt.Sprintf(`{"login":%q,"password":%q}`, name, passphrase)), http.StatusCreated); err != nil {
		return "", err
	}
	var session struct{ Token string }
	err = json.Unmarshal(c.body, &session)
	return session.Token, err
}

func head(method, path, token string) string {
	if token != "" {
		token = "Authorization: Bearer " + token + "\r\n"
	}
	return method + " " + path + " HTTP/1.1\r\nHost: localhost\r\n" + token
}

func get(path, token string) []byte { return []byte(head("GET", path, token) + "\r\n") }

func send(method, path, token, body string) []byte {
	return fmt.Appendf(nil, "%sContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", head(method, path, token), len(body), body)
}

var serial atomic.Int64

func newName() string { return fmt.Sprintf("new%07d", serial.Add(1)) }

// signUp uses an email that nobody has.
func signUp(name string) []byte {
	return send("POST", "/api/v1/accounts", "", fmt.Sprintf(`{"username":%q,"email":"%s@example.com","password":%q}`, name, newName(), passphrase))
}
