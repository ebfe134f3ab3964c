package cli_test

import (
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"roster/internal/app"
	"roster/internal/apptest"
)

func redisOf(t *testing.T, config app.Config) *redis.Client {
	options, err := redis.ParseURL(config.Redis)
	if err != nil {
		t.Fatal(err)
	}
	client := redis.NewClient(options)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func TestUsersCommands(t *testing.T) {
	for name, newConfig := range map[string]func(testing.TB) app.Config{"embedded": apptest.Embedded, "real": apptest.Real} {
		t.Run(name, func(t *testing.T) {
			roster := install(t, newConfig(t))
			server := roster.serve()
			server.signUp("Ann")
			token := server.signIn(http.StatusCreated, "ann")
			if shown := roster.run(0, `"email": "Ann@example.com"`, "users", "show", " ＡＮＮ "); strings.Contains(shown, "argon2") {
				t.Errorf("the hash is shown: %s", shown)
			}
			id := regexp.MustCompile(`"id": "(\w+)"`).FindStringSubmatch(roster.run(0, `"username": "Ann"`, "users", "show", "ANN@example.com"))[1]
			roster.run(0, `"username": "Ann"`, "users", "show", "id:"+id)

			roster.run(0, "Disabled", "users", "disable", "ann")
			server.want(http.StatusUnauthorized, "GET", "/api/v1/me", token, "")
			server.signIn(http.StatusForbidden, "ann")
			roster.run(0, "Enabled", "users", "enable", "ann")
			server.want(http.StatusUnauthorized, "GET", "/api/v1/me", token, "")
			server.signIn(http.StatusCreated, "ann")

			// The rest runs with no server.
			server.stop(os.Kill)
			roster.run(0, "Deleted", "users", "delete", "ann")
			roster.run(1, "no such account", "users", "show", "ann")
			roster.run(1, "no such account", "users", "show", "id:"+id)
			roster.run(0, `"accounts":0,"backlog":0`, "status", "--json")
			roster.run(0, "agree", "verify")
		})
	}
}

func TestStatusVerifyAndRestoreAfterLosses(t *testing.T) {
	config := apptest.Real(t)
	roster, client := install(t, config), redisOf(t, config)
	server := roster.serve()
	server.signUp("ann")
	server.signUp("bob")
	roster.run(0, "agree", "verify")
	server.stop(os.Kill)

	client.Del(t.Context(), "{roster}:account:bob")
	roster.run(1, "bob: the backup has account", "verify")
	roster.run(0, "(repaired)", "verify", "--repair")
	roster.run(0, "agree", "verify")

	client.FlushAll(t.Context())
	roster.run(0, `{"ready":false,"accounts":0`, "status", "--json")
	roster.run(1, "roster restore", "verify")
	for range 2 {
		roster.run(0, "Accounts: 2", "restore")
	}
	roster.run(0, "agree", "verify")
}

func TestBacklogIsVisibleAndUsersCanBeBarredWithoutMySQL(t *testing.T) {
	config, link := apptest.BehindProxy(t, apptest.Real(t))
	roster := install(t, config)
	server := roster.serve()

	link.Cut()
	server.signUp("ann")
	roster.run(0, "Disabled", "users", "disable", "ann")
	roster.run(0, `{"ready":true,"accounts":1,"backlog":2,`, "status", "--json")
	roster.run(1, "MySQL at "+link.Addr(), "verify")
}

func TestUsage(t *testing.T) {
	roster := install(t, apptest.Embedded(t))
	roster.run(0, "data format 2", "version")
	roster.run(2, "unknown flag --lsten", "--lsten", "x")
	roster.run(2, "--durability", "--durability", "disk")
	roster.run(2, "is not a rate", "--limit-signups", "20")

	manual, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	help := roster.run(0, "Commands:", "--help")
	for _, flag := range regexp.MustCompile(`(?m)^  --([a-z0-9-]+)=`).FindAllStringSubmatch(help, -1) {
		if variable := "$ROSTER_" + strings.ToUpper(strings.ReplaceAll(flag[1], "-", "_")) + ")"; !strings.Contains(help, variable) {
			t.Errorf("--%s has no variable %s", flag[1], variable)
		}
		if !strings.Contains(string(manual), "`--"+flag[1]+"`") {
			t.Errorf("docs/configuration.md lacks --%s", flag[1])
		}
	}
}
