package cli_test

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"roster/internal/apptest"
)

func TestEmbeddedInvitationsLastOverAStop(t *testing.T) {
	t.Parallel()
	roster := install(t, apptest.Embedded(t), "ROSTER_SIGNUPS=invite")
	roster.serve().stop(syscall.SIGTERM) // no other command begins an installation
	invite := func(args ...string) string {
		link := roster.run(0, "", append([]string{"invite", "--base-url", "https://example.com/auth/"}, args...)...)
		token, found := strings.CutPrefix(strings.TrimSuffix(link, "\n"), "https://example.com/auth/signup?invite=")
		if !found {
			t.Fatalf("the link is %q", link)
		}
		return token
	}
	signUp := func(server process, status int, name, token string) {
		t.Helper()
		server.want(status, "POST", "/api/v1/accounts", "", strings.Replace(signUpBody(name), "{", `{"invite":"`+token+`",`, 1))
	}
	twice := invite("--uses", "2")
	server := roster.serve()
	personal := invite("--email", "bob@example.com", "--expires", "1h")
	signUp(server, http.StatusCreated, "ann", twice)
	server.stop(syscall.SIGTERM)

	server = roster.serve()
	signUp(server, http.StatusForbidden, "eve", personal)
	signUp(server, http.StatusCreated, "bob", personal)
	signUp(server, http.StatusCreated, "cat", twice)
	signUp(server, http.StatusForbidden, "dan", twice)

	roster.run(1, "from 1 to", "invite", "--uses", "0")
	roster.run(1, "in the future", "invite", "--expires=-1h")
	roster.run(1, "name@example.com", "invite", "--email", "bob")
}
