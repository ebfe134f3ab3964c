//go:build linux

package faults

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"roster/internal/servers"
)

// The passwords of an account's owner, and of somebody else who wants its name.
const ownerPassword, strangerPassword = 1, 2

// watchPeriod is how long a case looks for something that must not happen. It
// outlasts a recovery's lease and a primary's heartbeat.
const watchPeriod = 3 * time.Second

// gist is an answer in one word: its status, or what a name check said.
type gist string

const (
	gistFree, gistTaken gist = "free", "taken"
	gistOK              gist = "200"
	gistCreated         gist = "201"
	gistAccepted        gist = "202"
	gistDone            gist = "204"
	gistConflict        gist = "409"
	gistUnavailable     gist = "503"
)

func ownerSignUp(name string) request { return signUpRequest(name, name+"@example.com", ownerPassword) }
func ownerSignIn(name string) request { return signInRequest(name, ownerPassword) }
func nameQuery(name string) request   { return request{method: "GET", path: "/usernames/" + name} }
func meQuery(session string) request  { return request{method: "GET", path: "/me", session: session} }

func strangerSignUp(name string) request {
	return signUpRequest(name, name+"@stranger.example.com", strangerPassword)
}

func (s *scene) ask(r request) gist {
	a, err := s.in.call(r)
	switch {
	case err != nil:
		return gist(err.Error())
	case a.status != http.StatusOK || !strings.HasPrefix(r.path, "/usernames/"):
		return gist(strconv.Itoa(a.status))
	case a.Available:
		return gistFree
	}
	return gistTaken
}

// askAll sends a few requests at a time, and returns the answers in their order.
func (s *scene) askAll(names []string, about func(name string) request) []gist {
	answers := make([]gist, len(names))
	var asking errgroup.Group
	asking.SetLimit(clients)
	for i, name := range names {
		asking.Go(func() error {
			answers[i] = s.ask(about(name))
			return nil
		})
	}
	must(s.t, asking.Wait())
	return answers
}

// expect fails the case unless the answer is one of those allowed.
func (s *scene) expect(r request, allowed ...gist) {
	s.t.Helper()
	if got := s.ask(r); !slices.Contains(allowed, got) {
		s.t.Fatalf("%s %s %s: got %s, want %v", r.method, r.path, r.body["username"]+r.body["login"], got, allowed)
	}
}

// expectAll is expect for a request about each name.
func (s *scene) expectAll(names []string, about func(name string) request, allowed ...gist) {
	s.t.Helper()
	wrong := slices.DeleteFunc(s.askAll(names, about), func(got gist) bool { return slices.Contains(allowed, got) })
	if len(wrong) > 0 {
		r := about("NAME")
		s.t.Fatalf("%s %s: %d of %d names got an answer such as %s, want %v", r.method, r.path, len(wrong), len(names), wrong[0], allowed)
	}
}

func (s *scene) await(r request, want gist) {
	s.t.Helper()
	awaitValue(s.t, "the answer to "+r.method+" "+r.path, want, func() gist { return s.ask(r) })
}

// get fetches a path that is outside the API. A failure has the status 0.
func (s *scene) get(port *servers.Port, path, session string) (status int, body string) {
	message, err := http.NewRequest("GET", "http://"+port.Addr()+path, nil)
	must(s.t, err)
	message.Header.Set("Authorization", "Bearer "+session)
	response, err := s.in.http.Do(message)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(s.t, err)
	return response.StatusCode, string(text)
}

func (s *scene) newName() string {
	s.signUps++
	return fmt.Sprint("user-", s.signUps)
}

func (s *scene) newNames(count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = s.newName()
	}
	return names
}

func (s *scene) signUp(names ...string) {
	s.t.Helper()
	s.expectAll(names, ownerSignUp, gistCreated)
}

func (s *scene) signIn(name string) (session string) {
	s.t.Helper()
	a, err := s.in.call(ownerSignIn(name))
	if a.status != http.StatusCreated {
		s.t.Fatalf("%s cannot sign in: %+v (error: %v)", name, a, err)
	}
	return a.Token
}

func (s *scene) deleteOwnAccount(session string) {
	s.t.Helper()
	s.expect(request{"DELETE", "/me", session, map[string]string{"password": passwordText(ownerPassword)}}, gistDone)
}

// watch repeats a check for the watchPeriod, and at least once.
func (s *scene) watch(check func()) {
	for end := time.Now().Add(watchPeriod); ; time.Sleep(rest) {
		if check(); time.Now().After(end) {
			return
		}
	}
}

// expectService checks a read, a sign-in and a sign-up.
func (s *scene) expectService() {
	s.t.Helper()
	s.expect(nameQuery("alice"), gistTaken)
	s.expect(meQuery(s.signIn("alice")), gistOK)
	s.expect(ownerSignUp(s.newName()), gistCreated)
}
