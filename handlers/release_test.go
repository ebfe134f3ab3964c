package handlers_test

import (
	"flag"
	"fmt"
	"net/http"
	"os/exec"
	"runtime"
	"testing"

	"roster/internal/app"
	"roster/internal/apptest"
	"roster/internal/servers"
	"roster/internal/testenv"
)

var release1 = flag.Bool("release1", false, "run the TestVisitor tests on release 1's program, to see them fail")

// startRelease1 returns an instance that has only a URL.
func startRelease1(t *testing.T, config app.Config) *apptest.Instance {
	port, err := servers.ReservePort()
	must(t, err)
	program := exec.CommandContext(t.Context(), testenv.Release1(t), "serve", "--listen", port.Addr())
	program.Env = []string{
		"ROSTER_DATA_DIR=" + config.DataDir, "ROSTER_SMTP=" + config.SMTP, "ROSTER_MAIL_FROM=" + config.MailFrom,
		"ROSTER_ARGON2_MEMORY=64", "ROSTER_ARGON2_TIME=1", fmt.Sprint("ROSTER_DURABILITY=", config.Durability),
		fmt.Sprint("ROSTER_LIMIT_WRONG_PASSWORDS=", config.Limits.WrongPasswords),
	}
	if config.Redis != "" {
		program.Env = append(program.Env, "ROSTER_REDIS="+config.Redis, "ROSTER_MYSQL="+config.MySQL)
	}
	must(t, program.Start())
	t.Cleanup(func() {
		_ = program.Wait() // the test's context has killed it by then
		runtime.KeepAlive(port)
	})
	instance := &apptest.Instance{URL: "http://" + port.Addr()}
	testenv.Eventually(t, "release 1 is ready", func() bool {
		answer, err := http.Get(instance.URL + "/readyz")
		return err == nil && answer.Body.Close() == nil && answer.StatusCode == http.StatusOK
	})
	return instance
}
