package recipes

import (
	"context"
	"fmt"
	"html"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9/logging"

	"roster/internal/app"
	"roster/internal/apptest"
	"roster/internal/servers"
	"roster/internal/testenv"
)

func TestMain(m *testing.M) {
	logging.Disable() // go-redis would print every failed dial of an outage
	testenv.Main(m)
}

const (
	password = "plum kettle orbit meadow"
	// domain takes the place of example.com. Browsers send all of .localhost to loopback.
	domain = "site.localhost"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func readFile(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	must(t, err)
	return strings.ReplaceAll(string(content), "\r\n", "\n")
}

func recipe(t *testing.T, heading, language string) string {
	return testenv.Recipe(t, "../../docs/integration.md", heading, language)
}

var adapt = testenv.Adapt

// A site is Roster and a guarded app, with an address that is kept for their proxy.
type site struct {
	*apptest.Instance
	t       *testing.T
	mailbox *testenv.Mailbox
	// listen is the proxy's address, and port is ":" and its port.
	listen, port string
	// The proxy reaches Roster through toRoster, so that a test can take Roster away.
	toRoster *testenv.TCPProxy
	app      string
}

// newSite starts Roster. In config.BaseURL, ":PORT" stands for the proxy's port.
func newSite(t *testing.T, config app.Config) site {
	reserved, err := servers.ReservePort()
	must(t, err)
	t.Cleanup(func() { runtime.KeepAlive(reserved) })
	s := site{t: t, mailbox: testenv.SMTP(t), listen: reserved.Addr(), app: startApp(t, "")}
	s.port = strings.TrimPrefix(s.listen, "127.0.0.1")
	config.BaseURL = strings.Replace(config.BaseURL, ":PORT", s.port, 1)
	config.SMTP, config.MailFrom = s.mailbox.URL(), "accounts@example.com"
	s.Instance = apptest.Start(t, config)
	s.toRoster = testenv.Proxy(t, strings.TrimPrefix(s.URL, "http://"))
	return s
}

// startApp returns the address of a guarded app. It shows its name, what it was
// asked, and every header that could name a user.
func startApp(t *testing.T, name string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-From-App", "yes")
		if status := map[string]int{"/broken": 500, "/forbidden": 403}[r.URL.Path]; status != 0 {
			w.WriteHeader(status)
		}
		var identity []string
		for header, values := range r.Header {
			if strings.Contains(strings.ToLower(header), "roster") {
				identity = append(identity, header+"="+strings.Join(values, ","))
			}
		}
		slices.Sort(identity)
		body, _ := io.ReadAll(r.Body)
		_, _ = fmt.Fprint(w, name+r.RequestURI, identity, string(body))
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// identity is what the app shows for an account that signed up with NAME@example.com.
func (s site) identity(name string) string {
	account, err := s.Accounts.Find(s.t.Context(), name)
	must(s.t, err)
	return fmt.Sprintf("[X-Roster-Email-Verified=%t X-Roster-Email=%[2]s@example.com X-Roster-Two-Step=false X-Roster-User-Id=%s X-Roster-Username=%[2]s]",
		account.EmailVerified, name, account.ID)
}

var mailLink = regexp.MustCompile(`(?m)^http\S+token=\S+$`)

func (s site) link(email string) string { return mailLink.FindString(s.mailbox.Wait(s.t, email).Text) }

// A visitor follows redirects and keeps cookies. Every host name leads it to the site's proxy.
type visitor struct {
	t      *testing.T
	origin string
	client *http.Client
	header http.Header
}

func (s site) visitor() visitor { return s.visitorFrom("127.0.0.1") }

func (s site) visitorFrom(address string) visitor {
	jar, err := cookiejar.New(nil)
	must(s.t, err)
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(address)}}
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return dialer.DialContext(ctx, "tcp", s.listen)
	}
	client := &http.Client{Jar: jar, Transport: &http.Transport{DisableKeepAlives: true, DialContext: dial}}
	return visitor{s.t, "http://" + domain + s.port, client, http.Header{}}
}

// forging makes the visitor send each of these headers, spelt just so, in every request.
func (v visitor) forging(names ...string) visitor {
	v.header = v.header.Clone()
	for _, name := range names {
		v.header[name] = []string{"forged"}
	}
	return v
}

type page struct {
	visitor
	// address is the last of any redirects.
	address *url.URL
	status  int
	header  http.Header
	body    string
}

// open takes a full address, or a path that is sent exactly as it is written.
func (v visitor) open(address string) page {
	v.t.Helper()
	return v.post(address, nil)
}

func (v visitor) post(address string, form url.Values) page {
	v.t.Helper()
	if strings.HasPrefix(address, "/") {
		address = v.origin + address
	}
	request, err := http.NewRequest("GET", address, strings.NewReader(form.Encode()))
	must(v.t, err)
	if strings.Contains(address, `\`) { // Go would encode it
		request.URL.Opaque = strings.TrimPrefix(address, v.origin)
	}
	request.Header = v.header.Clone()
	if form != nil {
		request.Method = "POST"
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		request.Header.Set("Origin", "http://"+request.URL.Host)
	}
	response, err := v.client.Do(request)
	must(v.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(v.t, err)
	return page{v, response.Request.URL, response.StatusCode, response.Header, string(body)}
}

func (p page) is(status int) page {
	p.t.Helper()
	if p.status != status {
		p.t.Fatalf("%s gave %d, want %d: %.300s", p.address, p.status, status, p.body)
	}
	return p
}

var (
	hiddenField = regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`)
	assetLink   = regexp.MustCompile(`(?:href|src)="(/[^"]*\.(?:css|js|svg)[^"]*)"`)
)

// at checks that this is one of Roster's pages, and that its files can be loaded.
func (p page) at(path string) page {
	p.t.Helper()
	assets := assetLink.FindAllStringSubmatch(p.is(200).body, -1)
	if p.address.Path != path || assets == nil {
		p.t.Fatalf("want Roster's %s, but %s gave %.300s", path, p.address, p.body)
	}
	for _, asset := range assets {
		equal(p.t, "asset", p.open(asset[1]).is(200).address.RequestURI(), asset[1])
	}
	return p
}

// submit posts the page's hidden fields and the typed ones to a path.
func (p page) submit(action string, typed url.Values) page {
	p.t.Helper()
	for _, field := range hiddenField.FindAllStringSubmatch(p.body, -1) {
		typed.Set(field[1], html.UnescapeString(field[2]))
	}
	return p.post(action, typed)
}

func details(name string) url.Values {
	return url.Values{"username": {name}, "email": {name + "@example.com"}, "password": {password}}
}

func login(name string) url.Values { return url.Values{"login": {name}, "password": {password}} }
