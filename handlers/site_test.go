package handlers_test

import (
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"

	"roster/internal/app"
	"roster/internal/apptest"
	"roster/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	password      = "plum kettle orbit meadow"
	otherPassword = "walnut ferry signal drum"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A site is an instance whose mail the test can read.
type site struct {
	*apptest.Instance
	mail *testenv.Mailbox
}

func startSite(t *testing.T, config app.Config) site {
	mailbox := testenv.SMTP(t)
	config.SMTP, config.MailFrom = mailbox.URL(), "roster@example.com"
	if *release1 {
		return site{startRelease1(t, config), mailbox}
	}
	return site{apptest.Start(t, config), mailbox}
}

// link waits for the next mail to an address that links to path, and returns the
// link without its origin.
func (s site) link(t *testing.T, address, path string) string {
	t.Helper()
	pattern := regexp.MustCompile(path + `\?token=\S+`)
	for {
		if link := pattern.FindString(s.mail.Wait(t, address).Text); link != "" {
			return link
		}
	}
}

// subject waits for the next mail to an address that has this subject, and returns its text.
func (s site) subject(t *testing.T, address, subject string) string {
	t.Helper()
	for {
		if mail := s.mail.Wait(t, address); mail.Subject == subject {
			return mail.Text
		}
	}
}

// confirmed signs a new visitor up, and confirms the address.
func (s site) confirmed(t *testing.T, name string) *visitor {
	t.Helper()
	v := visit(t, s.URL).signUp(name)
	v.get(s.link(t, name+"@example.com", "/verify")).submit("/verify", nil).leadsTo("/account")
	return v
}

// A visitor keeps cookies and follows no redirect.
type visitor struct {
	t      *testing.T
	origin string
	client *http.Client
	header http.Header
}

func visit(t *testing.T, origin string) *visitor {
	jar, err := cookiejar.New(nil)
	must(t, err)
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	client := &http.Client{Jar: jar, CheckRedirect: stay, Timeout: time.Minute, Transport: &http.Transport{DisableKeepAlives: true}}
	return &visitor{t, origin, client, http.Header{}}
}

// with returns the same visitor, sending these names and values as headers too.
func (v *visitor) with(pairs ...string) *visitor {
	changed := *v
	changed.header = v.header.Clone()
	for i := 0; i < len(pairs); i += 2 {
		changed.header.Add(pairs[i], pairs[i+1])
	}
	return &changed
}

func (v *visitor) send(method, target, body string) *page {
	v.t.Helper()
	request, err := http.NewRequest(method, v.origin+target, strings.NewReader(body))
	must(v.t, err)
	request.Header, request.Host = v.header.Clone(), v.header.Get("Host")
	response, err := v.client.Do(request)
	must(v.t, err)
	defer response.Body.Close()
	source, err := io.ReadAll(response.Body)
	must(v.t, err)
	root, err := html.Parse(strings.NewReader(string(source)))
	must(v.t, err)
	return &page{v, method + " " + target, response.StatusCode, response.Header, string(source), root}
}

func (v *visitor) get(target string) *page {
	v.t.Helper()
	return v.send(http.MethodGet, target, "")
}

type fields map[string]string

func (v *visitor) post(target string, typed fields) *page {
	v.t.Helper()
	values := url.Values{}
	for name, value := range typed {
		values.Set(name, value)
	}
	return v.with("Content-Type", "application/x-www-form-urlencoded").send(http.MethodPost, target, values.Encode())
}

func details(name string) fields {
	return fields{"username": name, "email": name + "@example.com", "password": password}
}

func (v *visitor) signUp(name string) *visitor {
	v.t.Helper()
	v.post("/signup", details(name)).leadsTo("/account").is(http.StatusOK, name)
	return v
}

func (v *visitor) signIn(login, password string) *page {
	v.t.Helper()
	return v.post("/signin", fields{"login": login, "password": password})
}

type page struct {
	*visitor
	request string
	status  int
	header  http.Header
	source  string
	root    *html.Node
}

func attribute(node *html.Node, name string) string {
	for _, attr := range node.Attr {
		if attr.Key == name {
			return attr.Val
		}
	}
	return ""
}

func textOf(node *html.Node) string {
	var text strings.Builder
	for inner := range node.Descendants() {
		if inner.Type == html.TextNode {
			text.WriteString(inner.Data)
		}
	}
	return text.String()
}

// find returns the first element with this attribute value, or nil.
func (p *page) find(name, value string) *html.Node {
	for node := range p.root.Descendants() {
		if attribute(node, name) == value {
			return node
		}
	}
	return nil
}

func (p *page) element(name, value string) *html.Node {
	p.t.Helper()
	node := p.find(name, value)
	if node == nil {
		p.t.Fatalf("%s: nothing has %s=%q in:\n%s", p.request, name, value, p.source)
	}
	return node
}

// is checks the status, and text that a reader must see.
func (p *page) is(status int, texts ...string) *page {
	p.t.Helper()
	shown := strings.Join(strings.Fields(textOf(p.root)), " ")
	if p.status != status {
		p.t.Fatalf("%s: status %d, want %d: %s", p.request, p.status, status, shown)
	}
	for _, text := range texts {
		if !strings.Contains(shown, text) {
			p.t.Errorf("%s: %q is missing from: %s", p.request, text, shown)
		}
	}
	return p
}

func (p *page) lacks(texts ...string) *page {
	p.t.Helper()
	for _, text := range texts {
		if strings.Contains(p.source, text) {
			p.t.Errorf("%s: %q is in:\n%s", p.request, text, p.source)
		}
	}
	return p
}

func (p *page) hasHeader(name, want string) *page {
	p.t.Helper()
	if got := p.header.Get(name); got != want {
		p.t.Errorf("%s: %s is %q, want %q", p.request, name, got, want)
	}
	return p
}

func (p *page) redirectsTo(location string) *page {
	p.t.Helper()
	return p.is(http.StatusSeeOther).hasHeader("Location", location)
}

// leadsTo checks a redirect, and follows it.
func (p *page) leadsTo(location string) *page {
	p.t.Helper()
	return p.redirectsTo(location).get(location)
}

// form returns what a browser would send from the form with this action.
func (p *page) form(action string) fields {
	p.t.Helper()
	values := fields{}
	for node := range p.element("action", action).Descendants() {
		if name := attribute(node, "name"); name != "" && node.Data != "button" {
			values[name] = attribute(node, "value") + textOf(node)
		}
	}
	return values
}

func (p *page) submit(action string, typed fields) *page {
	p.t.Helper()
	values := p.form(action)
	for name := range typed {
		if _, present := values[name]; !present {
			p.t.Fatalf("%s: the form for %s has no field %q", p.request, action, name)
		}
	}
	maps.Copy(values, typed)
	return p.post(action, values)
}

// holds checks some of a form's values.
func (p *page) holds(action string, want fields) *page {
	p.t.Helper()
	for name, value := range want {
		if got := p.form(action)[name]; got != value {
			p.t.Errorf("%s: %s holds %q, want %q", p.request, name, got, value)
		}
	}
	return p
}

// switchTo presses the language switch, which on a page with a form sends that form.
func (p *page) switchTo(tag string, typed fields) *page {
	p.t.Helper()
	if link := p.find("hreflang", tag); link != nil {
		return p.get(attribute(link, "href"))
	}
	values := p.form(attribute(p.element("id", "typed"), "action"))
	maps.Copy(values, typed)
	values["switch_language"] = tag
	switched := p.post(attribute(p.element("name", "switch_language"), "formaction"), values)
	if switched.status == http.StatusSeeOther {
		return p.get(switched.header.Get("Location"))
	}
	return switched
}

// marks checks that a message stands beside a field, and in a summary that links to it.
func (p *page) marks(id, message string) *page {
	p.t.Helper()
	input := p.element("id", id)
	note := textOf(p.element("id", attribute(input, "aria-describedby")))
	if attribute(input, "aria-invalid") != "true" || !strings.Contains(note, message) || textOf(p.element("href", "#"+id)) != note {
		p.t.Errorf("%s: %s is not marked with %q; its note is %q", p.request, id, message, note)
	}
	return p
}

func (p *page) cookie(name string) *http.Cookie {
	for _, cookie := range (&http.Response{Header: p.header}).Cookies() {
		if cookie.Name == name {
			return cookie
		}
	}
	return nil
}
