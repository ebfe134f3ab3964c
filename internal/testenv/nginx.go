package testenv

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Nginx runs the example in the manual, with nothing changed but its three addresses.
func Nginx(t testing.TB, manualPath, listen, roster, app string) {
	t.Helper()
	program := Program(t, "nginx")
	manual, err := os.ReadFile(manualPath)
	check(t, err)
	_, example, _ := strings.Cut(string(manual), "```nginx\n")
	example, _, _ = strings.Cut(example, "```")
	for old, own := range map[string]string{
		"listen 80;": "listen " + listen + ";", "127.0.0.1:8080;": roster + ";", "127.0.0.1:3000;": app + ";",
	} {
		if strings.Count(example, old) != 1 {
			t.Fatalf("the nginx example must hold %q once", old)
		}
		example = strings.Replace(example, old, own, 1)
	}
	dir := t.TempDir()
	config := "daemon off; master_process off; pid nginx.pid; error_log stderr warn; events {}\nhttp {\naccess_log off;\n"
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		config += kind + "_temp_path " + kind + ";\n"
	}
	check(t, os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(config+example+"}\n"), 0o600))

	nginx := exec.CommandContext(t.Context(), program, "-p", dir, "-c", "nginx.conf")
	nginx.Stderr = t.Output()
	check(t, nginx.Start())
	t.Cleanup(func() { _ = nginx.Wait() }) // the end of the test's context kills it
	Eventually(t, "nginx listens", func() bool {
		connection, err := net.Dial("tcp", listen)
		return err == nil && connection.Close() == nil
	})
}
