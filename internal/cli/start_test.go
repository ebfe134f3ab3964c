package cli_test

import (
	"encoding/json"
	"maps"
	"net"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"roster/internal/apptest"
	"roster/internal/servers"
	"roster/internal/testenv"
	"roster/models"
)

func TestOnlyHealthzSucceedsDuringALongStart(t *testing.T) {
	config := apptest.Embedded(t)
	folder := flock.New(filepath.Join(config.DataDir, "lock"))
	port, err := servers.ReservePort()
	if err == nil {
		err = folder.Lock()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer folder.Close()
	server := install(t, config).start("--listen", port.Addr())
	server.url = "http://" + port.Addr()
	testenv.Eventually(t, "the port is open", func() bool {
		conn, err := net.Dial("tcp", port.Addr())
		return err == nil && conn.Close() == nil
	})

	client := http.Client{Timeout: time.Minute}
	usual := map[string]any{
		"type": "about:blank", "title": "Service Unavailable", "status": 503.0, "code": "unavailable", "detail": models.Unavailable(nil).Detail,
	}
	for path, want := range map[string]struct {
		status                  int
		contentType, retryAfter string
		body                    map[string]any
	}{
		"/healthz":              {200, "application/json; charset=utf-8", "", map[string]any{"status": "ok"}},
		"/readyz":               {503, "application/problem+json", "2", usual},
		"/api/v1/usernames/ann": {503, "application/problem+json", "2", usual},
	} {
		response, err := client.Get(server.url + path)
		if err != nil {
			t.Fatal(err)
		}
		var body map[string]any
		_ = json.NewDecoder(response.Body).Decode(&body)
		_ = response.Body.Close()
		if response.StatusCode != want.status || response.Header.Get("Content-Type") != want.contentType ||
			response.Header.Get("Retry-After") != want.retryAfter || !maps.Equal(body, want.body) {
			t.Errorf("%s: got %d, %v, %v", path, response.StatusCode, response.Header, body)
		}
	}

	if err := folder.Unlock(); err != nil {
		t.Fatal(err)
	}
	server.ready().signUp("ann")
}
