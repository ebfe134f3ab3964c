package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// client calls one instance on behalf of one test. Its calls are safe in any
// goroutine, but the checks on a reply end the test, and are not.
type client struct {
	*site
	t      *testing.T
	header http.Header
}

// fields is a request's JSON object.
type fields map[string]string

// notText are the members whose value is given as JSON.
var notText = []string{"credential", "email_verified", "disabled", "admin", "uses"}

func (c client) in(t *testing.T) client {
	c.t = t
	return c
}

func (c client) with(header, value string) client {
	c.header = c.header.Clone()
	c.header.Set(header, value)
	return c
}

func (c client) as(token string) client { return c.with("Authorization", "Bearer "+token) }

// from poses as a proxy on loopback, which is trusted by default.
func (c client) from(address string) client { return c.with("X-Forwarded-For", address) }

func (c client) get(path string) reply { return c.call("GET", path, nil) }

// call sends a request under /api/v1.
func (c client) call(method, path string, body fields) reply {
	return c.callRoot(method, "/api/v1"+path, body)
}

func (c client) callRoot(method, path string, body fields) reply {
	if body == nil {
		return c.send(method, path, nil)
	}
	members := map[string]json.RawMessage{}
	for name, value := range body {
		if members[name], _ = json.Marshal(value); slices.Contains(notText, name) {
			members[name] = json.RawMessage(value)
		}
		if name == "token" || name == "invite" || name == "challenge_id" || name == "code" || strings.HasSuffix(name, "password") {
			c.keepSecret(value)
		}
	}
	encoded, _ := json.Marshal(members) // all of them are JSON
	answer := c.with("Content-Type", "application/json").send(method, path, bytes.NewReader(encoded))
	c.checkRequest(answer, body, encoded)
	return answer
}

func stay(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// send checks the answer against the OpenAPI document.
func (c client) send(method, path string, body io.Reader) reply {
	answer := c.fetch(method, path, body)
	if answer.status != 0 {
		c.checkResponse(answer)
	}
	return answer
}

func (c client) page(method, path string) reply { return c.fetch(method, path, nil) }

func (c client) fetch(method, path string, body io.Reader) reply {
	answer := reply{t: c.t}
	request, err := http.NewRequest(method, c.URL+path, body)
	if err != nil {
		c.t.Error(err)
		return answer
	}
	request.Header = c.header.Clone()
	answer.request = request
	response, err := (&http.Client{Transport: c.transport, CheckRedirect: stay, Timeout: 2 * time.Minute}).Do(request)
	if err != nil {
		c.t.Error(err)
		return answer
	}
	defer response.Body.Close()
	answer.status, answer.header = response.StatusCode, response.Header
	if answer.body, err = io.ReadAll(response.Body); err != nil {
		c.t.Error(err)
	}
	return answer
}

type reply struct {
	t       *testing.T
	request *http.Request
	status  int
	header  http.Header
	body    []byte
}

func (r reply) String() string {
	if r.request == nil {
		return "no request"
	}
	return fmt.Sprintf("%s %s gave %d %.600s", r.request.Method, r.request.URL.Path, r.status, r.body)
}

func (r reply) is(status int) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("%s\nwant %d", r, status)
	}
	return r
}

type problem struct {
	Status       int
	Code, Detail string
	Errors       []struct{ Pointer, Code, Detail string }
}

// fails checks a problem, and all its field errors, each given as "field:code".
func (r reply) fails(status int, code string, fieldErrors ...string) reply {
	r.t.Helper()
	got := decode[problem](r.is(status))
	var gotFields []string
	for _, field := range got.Errors {
		gotFields = append(gotFields, strings.TrimPrefix(field.Pointer, "#/")+":"+field.Code)
	}
	if got.Status != status || got.Code != code || !slices.Equal(gotFields, fieldErrors) {
		r.t.Fatalf("%s\nwant %s %v", r, code, fieldErrors)
	}
	return r
}

// has checks a header. The empty value stands for none.
func (r reply) has(header, value string) reply {
	r.t.Helper()
	if got := r.header.Get(header); got != value {
		r.t.Errorf("%s\n%s is %q, want %q", r, header, got, value)
	}
	return r
}

func decode[T any](r reply) T {
	r.t.Helper()
	var value T
	if err := json.Unmarshal(r.body, &value); err != nil {
		r.t.Fatalf("%s: %v", r, err)
	}
	return value
}

// race makes n requests at once.
func race(n int, request func(i int) reply) []reply {
	replies, begin := make([]reply, n), make(chan struct{})
	var racers sync.WaitGroup
	for i := range n {
		racers.Go(func() {
			<-begin
			replies[i] = request(i)
		})
	}
	close(begin)
	racers.Wait()
	return replies
}

// soleWinner returns the index of the one reply that has the status, and gives
// every other to lost.
func soleWinner(t *testing.T, replies []reply, status int, lost func(reply)) int {
	t.Helper()
	winner := slices.IndexFunc(replies, func(r reply) bool { return r.status == status })
	if winner < 0 {
		t.Fatalf("nobody got %d; the first racer's %s", status, replies[0])
	}
	for i, r := range replies {
		if i != winner {
			lost(r)
		}
	}
	return winner
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
