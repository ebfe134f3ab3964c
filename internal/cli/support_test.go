package cli_test

import (
	"bufio"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"roster/internal/app"
	"roster/internal/apptest"
	"roster/internal/testenv"
	"roster/internal/totp"
)

func (in installation) wantLines(pattern string, args ...string) {
	in.Helper()
	if got := in.run(0, "", args...); !regexp.MustCompile(`^` + pattern + `$`).MatchString(got) {
		in.Errorf("roster %v printed\n%swant\n%s", args, got, pattern)
	}
}

func TestSupportJobsByCommand(t *testing.T) {
	t.Parallel()
	roster := install(t, apptest.Real(t), "ROSTER_SECRET_KEYS="+totp.NewKey())
	server := roster.serve()
	server.signUp("ann")
	server.signUp("bob")
	token := server.signIn(http.StatusCreated, "ann")
	server.want(http.StatusOK, "PUT", "/api/v1/me/profile", token, `{"bio":"Keeps bees."}`)

	follower := roster.command("events", "ann", "--follow", "--json")
	pipe, _ := follower.StdoutPipe()
	if err := follower.Start(); err != nil {
		t.Fatal(err)
	}
	followed := bufio.NewScanner(pipe)
	followed.Scan()

	roster.wantLines(`ID .*\n.* bob .*\n.* ann +ann@example.com +unverified\n`, "users", "list", "--since", time.Now().UTC().AddDate(0, 0, -1).Format(time.DateOnly))
	roster.wantLines(`\{.*"username":"ann".*\}\n`, "users", "list", "--search", "ANN@exa", "--json", "--limit", "1")
	roster.wantLines(``, "users", "list", "--json", "--since", "2999-01-01T00:00:00+01:00")
	roster.run(1, "--since must be like", "users", "list", "--since", "last week")

	roster.run(1, "already has an account", "users", "set-email", "ann", "bob@example.com")
	roster.run(0, "Changed", "users", "set-email", "ann@example.com", "new@example.com", "--reason", "Lost the mailbox")
	if followed.Scan(); !strings.Contains(followed.Text(), `"type":"account.email_changed"`) {
		t.Errorf("--follow printed %s", followed.Text())
	}
	if _ = follower.Process.Signal(os.Interrupt); follower.Wait() != nil {
		t.Errorf("--follow ended with %v", follower.ProcessState)
	}
	roster.run(0, "Renamed", "users", "rename", "ann", "Anne")
	roster.run(1, "passkey or an authenticator app", "users", "promote", "anne")
	setUp := server.want(http.StatusCreated, "POST", "/api/v1/me/totp", token, `{"password":"`+passphrase+`"}`)
	codes := testenv.AuthenticatorApp{Secret: regexp.MustCompile(`"secret":"(\w+)"`).FindStringSubmatch(setUp)[1]}
	server.want(http.StatusOK, "POST", "/api/v1/me/totp/confirm", token, `{"code":"`+codes.NextCode()+`"}`)
	for _, command := range []string{"promote", "demote", "sign-out", "reset-factors"} {
		roster.run(0, "anne.", "users", command, "anne")
	}
	server.want(http.StatusUnauthorized, "GET", "/api/v1/me", token, "")
	_, reset, _ := strings.Cut(strings.TrimSpace(roster.run(0, "/reset?token=", "users", "reset-link", "anne")), "=")
	server.want(http.StatusNoContent, "POST", "/api/v1/password-resets/confirm", "", `{"token":"`+reset+`","password":"`+passphrase+`"}`)
	roster.wantLines(`.*created .* ann  by user from 127.0.0.1
.*email_changed .* ann@example.com -> new@example.com  by operator  "Lost the mailbox"
.*renamed .* Anne  was ann  by operator
.*totp_enabled.*\n.*promoted.*\n.*demoted.*\n.*signed_out.*\n.*factors_reset.*\n.*reset_link_created.*\n.*password_changed.*
`, "events", "new@example.com")
	data := roster.run(0, "Keeps bees.", "users", "export", "anne")
	if strings.Contains(data, "argon2") || !strings.Contains(data, `"email_verified": false`) {
		t.Errorf("exported %s", data)
	}

	id := "id:" + regexp.MustCompile(`"id": "(\w+)"`).FindStringSubmatch(data)[1]
	row := regexp.MustCompile(`.*"Anne".*\n`).FindString(roster.run(0, "", "export"))
	file := fileToImport(t, "anne.jsonl", row)
	roster.run(0, "Deleted", "users", "delete", id, "--reason", "By mistake")
	roster.run(1, "--revive", "import", file)
	server.signUp("anne")
	roster.run(1, "is taken", "import", "--revive", file)
	roster.run(0, "Deleted", "users", "delete", "anne")
	roster.run(0, `by operator  "By mistake"`, "events", id)
	roster.run(0, "1 imported", "import", "--revive", file)
	server.signIn(http.StatusCreated, "anne")
	columns, _, _ := strings.Cut(row, `,"details"`) // the former name is no longer held
	roster.run(0, columns+"}", "export")
	roster.run(0, "agree", "verify")
}

func TestOnlyServeAndImportCreateAnInstallation(t *testing.T) {
	for name, newConfig := range map[string]func(testing.TB) app.Config{"embedded": apptest.Embedded, "real": apptest.Real} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := newConfig(t)
			config.DataDir = filepath.Join(config.DataDir, "data")
			roster := install(t, config)
			for _, command := range []string{"verify", "verify --repair", "export", "status", "restore", "users list", "users show ann", "events", "invite"} {
				roster.run(1, "there is no installation", strings.Fields(command)...)
			}
			if _, err := os.Stat(config.DataDir); err == nil || config.Redis != "" && redisOf(t, config).DBSize(t.Context()).Val() > 0 {
				t.Error("a command has written to the stores")
			}
			roster.run(0, "1 imported", "import", fileToImport(t, "one.csv", "username,email,password_hash\nann,ann@example.com,\n"))

			want := config.DataDir
			if config.Redis != "" {
				want = strings.TrimPrefix(config.Redis, "redis://")
			}
			export := roster.command("export")
			var stderr strings.Builder
			export.Stderr = &stderr
			if stdout, err := export.Output(); err != nil || strings.Count(string(stdout), "\n") != 1 || !strings.Contains(stderr.String(), want) {
				t.Errorf("export: %v\n%s\nwant its log to name %s:\n%s", err, stdout, want, &stderr)
			}
			if config.Redis == "" {
				roster.run(1, "needs `roster serve`", "events", "--follow")
				return
			}
			roster.run(2, "--data-dir would be ignored", "export", "--data-dir", "old")
			roster.run(2, "--data-dir would be ignored", "--data-dir=old", "--smtp", "smtp://localhost:1")
			roster.run(0, `"ann"`, "export", "--data-dir", "old", "--redis", config.Redis)
			roster.serve("--data-dir", t.TempDir()) // for its mail
		})
	}
}
