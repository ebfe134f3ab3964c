package recipes

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"roster/internal/servers"
	"roster/internal/testenv"
)

type composed struct {
	dataDir  string
	Services struct {
		Roster struct{ Environment map[string]*string }
	}
	Networks struct {
		Default struct {
			IPAM struct{ Config []struct{ Gateway string } }
		}
	}
}

// compose asks Compose what it would run beside this .env. That takes no Docker engine.
func compose(t *testing.T, dotEnv string) (c composed) {
	command := exec.Command(testenv.Program(t, "docker-compose"), "config", "--format", "json")
	command.Dir, command.Stderr = t.TempDir(), t.Output()
	command.Env = []string{"HOME=" + command.Dir}
	must(t, os.WriteFile(filepath.Join(command.Dir, "docker-compose.yml"), []byte(readFile(t, "../../docker-compose.yml")), 0o600))
	if dotEnv != "" {
		must(t, os.WriteFile(filepath.Join(command.Dir, ".env"), []byte(dotEnv), 0o600))
	}
	output, err := command.Output()
	must(t, err)
	must(t, json.Unmarshal(output, &c))
	c.dataDir = t.TempDir()
	return c
}

// command is Roster with the container's environment, but on embedded stores.
func (c composed) command(t *testing.T, args ...string) *exec.Cmd {
	roster := exec.CommandContext(t.Context(), testenv.Binary(t), append(args, "--data-dir", c.dataDir)...)
	roster.Env = []string{"GORACE=" + os.Getenv("GORACE")}
	for name, value := range c.Services.Roster.Environment {
		if value != nil && !strings.HasSuffix(name, "REDIS") && name != "ROSTER_MYSQL" {
			roster.Env = append(roster.Env, name+"="+*value)
		}
	}
	return roster
}

func TestPublishMovesTheBaseURL(t *testing.T) {
	t.Parallel()
	for dotEnv, want := range map[string]string{
		"":                       "http://localhost:8080",
		"PUBLISH=9000":           "http://localhost:9000",
		"PUBLISH=0.0.0.0:80":     "http://localhost",
		"PUBLISH=127.0.0.1:9000": "http://localhost:9000",
		"PUBLISH=9000\nROSTER_BASE_URL=https://example.com/auth": "https://example.com/auth",
	} {
		roster := compose(t, dotEnv)
		install := roster.command(t, "import", "-")
		install.Stdin = strings.NewReader("username,email,password_hash\n")
		must(t, install.Run())
		link, err := roster.command(t, "invite").Output()
		must(t, err)
		base, _, _ := strings.Cut(string(link), "/signup")
		equal(t, dotEnv, base, want)
	}
}

func TestComposeTakesItsSettingsAndTrustsTheHost(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has more than one loopback address")
	}
	t.Parallel()
	// With this network, the test can connect from the gateway's address.
	c := compose(t, "NETWORK=127.0.80\nROSTER_SITE_NAME=Fern Club\nROSTER_ARGON2_MEMORY=64\nROSTER_LISTEN=127.0.0.1:1\n")
	equal(t, "address in the container", *c.Services.Roster.Environment["ROSTER_LISTEN"], "0.0.0.0:8080")
	port, err := servers.ReservePort()
	must(t, err)
	defer runtime.KeepAlive(port)
	roster := c.command(t, "serve", "--listen", port.Addr())
	must(t, roster.Start())
	t.Cleanup(func() { _ = roster.Wait() }) // the end of the test's context kills it

	v := site{t: t, listen: port.Addr()}.visitorFrom(c.Networks.Default.IPAM.Config[0].Gateway)
	v.header.Set("X-Forwarded-For", "203.0.113.7")
	testenv.Eventually(t, "Roster is ready", func() bool {
		answer, err := v.client.Get(v.origin + "/readyz")
		return err == nil && answer.Body.Close() == nil && answer.StatusCode == 200
	})
	shown := v.post("/signup", details("ann")).at("/account").body
	for _, want := range []string{"Fern Club", "<span>203.0.113.7</span>"} {
		equal(t, "the page has "+want, strings.Contains(shown, want), true)
	}
}
