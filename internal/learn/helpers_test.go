package learn_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"roster/internal/learn"
	"roster/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var project = os.DirFS("../..")

// startSite serves the checkout's chapters, and returns the address.
func startSite(t *testing.T) string {
	t.Helper()
	server := httptest.NewUnstartedServer(nil)
	site, err := learn.Open(t.Context(), project, server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(site.Close)
	server.Config.Handler = site
	server.Start()
	t.Cleanup(server.Close)
	return server.URL
}

type reply struct {
	status int
	header http.Header
	body   string
}

// send follows no redirect. Each header is "Name: value".
func send(t *testing.T, method, url, body string, headers ...string) reply {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return reply{response.StatusCode, response.Header, string(text)}
}

func signUpByForm(t *testing.T, site, name string) reply {
	t.Helper()
	return send(t, "POST", site+"/signup", "username="+name+"&email="+name+"@example.com&password=plum+kettle+orbit+sandal",
		"Content-Type: application/x-www-form-urlencoded")
}
