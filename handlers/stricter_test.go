package handlers_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"roster/internal/apptest"
	"roster/internal/testenv"
)

func TestWhatRelease1AcceptedOutlivesStricterRules(t *testing.T) {
	t.Parallel()
	const kelvin, weak = "\u212aate@example.com", "1 2 3 4 5 6 7 8"
	name := "ka" + strings.Repeat("\u0301", 8) + "te"
	profile := fields{"display_name": "\u200d", "bio": name, "website": "https://bank.example@evil.example/"}
	old := apptest.Real(t)
	first := startRelease1(t, old)
	kate := visit(t, first.URL)
	kate.post("/signup", fields{"username": name, "email": kelvin, "password": weak}).redirectsTo("/account")
	kate.post("/account/profile", profile).redirectsTo("/account")

	stillWorks := func(s site) {
		t.Helper()
		for _, login := range []string{name, kelvin, "kate@example.com"} {
			kate = visit(t, s.URL)
			kate.signIn(login, weak).leadsTo("/account").is(http.StatusOK, kelvin).holds("/account/profile", profile)
		}
		kate.get("/account").submit("/account/profile", fields{"bio": "Only this is new."}).redirectsTo("/account")
		if public := kate.get("/u/"+name).is(http.StatusOK, "evil.example"); strings.Contains(textOf(public.root), "bank.example") || strings.Contains(public.source, "\u200d") {
			t.Errorf("the profile shows %s", textOf(public.root))
		}
		// The address that the account claims is the one that its mail reaches.
		kate.post("/forgot", fields{"email": "kate@example.com"})
		if to := s.mail.Wait(t, "kate@example.com").To; to != "kate@example.com" {
			t.Errorf("the reset went to %+q", to)
		}
	}
	run := func(program string, args ...string) []byte {
		t.Helper()
		command := exec.Command(program, args...)
		command.Env, command.Stderr = []string{}, t.Output()
		output, err := command.Output()
		must(t, err)
		return output
	}
	for _, format := range []string{"csv", "jsonl"} {
		file, fresh := filepath.Join(t.TempDir(), "export."+format), apptest.Embedded(t)
		must(t, os.WriteFile(file, run(testenv.Release1(t), "export", "--redis", old.Redis, "--mysql", old.MySQL, "--format", format), 0o600))
		run(testenv.Binary(t), "import", "--data-dir", fresh.DataDir, file)
		stillWorks(startSite(t, fresh))
	}
	first.Stop()
	stillWorks(startSite(t, old))
}
