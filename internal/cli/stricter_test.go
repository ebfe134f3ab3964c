package cli_test

import (
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"roster/internal/apptest"
	"roster/internal/testenv"
)

func TestWhatRelease1AcceptedOutlivesStricterRules(t *testing.T) {
	const kelvin, weak = "\u212aate@example.com", "1 2 3 4 5 6 7 8"
	name := "ka" + strings.Repeat("\u0301", 8) + "te"
	profile := `"display_name":"` + "\u200d" + `","bio":"` + name + `","website":"https://bank.example@evil.example/"`
	signIn := func(p process, login string) string {
		return p.want(http.StatusCreated, "POST", "/api/v1/sessions", "", `{"login":"`+login+`","password":"`+weak+`"}`)
	}
	config := apptest.Real(t)
	before := install(t, config).release1()
	old := before.serve()
	old.want(http.StatusCreated, "POST", "/api/v1/accounts", "", `{"username":"`+name+`","email":"`+kelvin+`","password":"`+weak+`"}`)
	token := regexp.MustCompile(`"token":"([^"]+)"`).FindStringSubmatch(signIn(old, name))[1]
	old.want(http.StatusOK, "PUT", "/api/v1/me/profile", token, "{"+profile+"}")
	old.stop(syscall.SIGTERM)

	stillWorks := func(roster installation, box *testenv.Mailbox) {
		t.Helper()
		p := roster.serve()
		for _, login := range []string{name, kelvin, "kate@example.com"} {
			if answer := signIn(p, login); !strings.Contains(answer, kelvin) {
				t.Errorf("%+q gave %s", login, answer)
			}
		}
		if answer := p.want(http.StatusOK, "GET", "/api/v1/profiles/"+name, "", ""); !strings.Contains(answer, profile) {
			t.Errorf("the profile is %s", answer)
		}
		// The address that the account claims is the one that its mail reaches.
		p.want(http.StatusAccepted, "POST", "/api/v1/password-resets", "", `{"email":"kate@example.com"}`)
		if to := box.Wait(t, "kate@example.com").To; to != "kate@example.com" {
			t.Errorf("the reset went to %+q", to)
		}
	}
	for _, format := range []string{"csv", "jsonl"} {
		fresh, box := installWithMailbox(t, apptest.Embedded(t))
		fresh.run(0, "", "import", fileToImport(t, "users."+format, before.run(0, kelvin, "export", "--format", format)))
		stillWorks(fresh, box)
	}
	stillWorks(installWithMailbox(t, config))
}
