package servers

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// mysqlInstall is a server program on this machine.
type mysqlInstall struct {
	program, version string
}

func findMySQL(ctx context.Context) (mysqlInstall, error) {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		for _, name := range []string{"mariadbd", "mysqld"} {
			program, err := exec.LookPath(filepath.Join(dir, name))
			if err != nil || !filepath.IsAbs(program) {
				continue
			}
			version, err := exec.CommandContext(ctx, program, "--no-defaults", "--version").Output()
			if err != nil {
				return mysqlInstall{}, fmt.Errorf("%s --version: %w", program, err)
			}
			return mysqlInstall{program, string(version)}, nil
		}
	}
	return mysqlInstall{}, fmt.Errorf("mysqld or mariadbd is %w: install MySQL 8.4 or MariaDB (Debian: mariadb-server, in /usr/sbin), and put it on the PATH", ErrNotInstalled)
}

func (i mysqlInstall) isMariaDB() bool {
	return strings.Contains(i.version, "MariaDB")
}

// options are those that initialising and running dir/data have in common.
func (i mysqlInstall) options(dir string) []string {
	options := []string{
		"--no-defaults",
		"--datadir=" + filepath.Join(dir, "data"),
		"--tmpdir=" + dir,             // a starting server deletes the temporary tables that it finds there
		"--innodb-use-native-aio=OFF", // the system's AIO slots run out after a few servers
		"--performance-schema=OFF",
		"--skip-log-bin",
	}
	if os.Geteuid() == 0 {
		options = append(options, "--user=root")
	}
	if i.isMariaDB() {
		return append(options, "--innodb-log-file-size=32M")
	}
	return append(options, "--innodb-redo-log-capacity=32M", "--mysqlx=OFF")
}

// template returns an initialised data folder, to be copied. Making one takes
// many seconds, so the user's cache folder keeps one for each server version.
func (i mysqlInstall) template(ctx context.Context) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	cache = filepath.Join(cache, "roster", "mysql-templates")
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return "", err
	}
	identity := sha256.Sum256(fmt.Append(nil, i.version, i.options("")))
	template := filepath.Join(cache, fmt.Sprintf("%x", identity[:8]))

	// Test packages run side by side: one does the work, and the others wait.
	lock := flock.New(template + ".lock")
	if _, err := lock.TryLockContext(ctx, pollEvery); err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	if _, err := os.Stat(template); err == nil {
		return template, nil
	}

	draft, err := os.MkdirTemp(cache, "draft-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(draft) }()
	if output, err := i.initialise(ctx, draft).CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w:\n%s", err, output)
	}
	return template, os.Rename(filepath.Join(draft, "data"), template)
}

func (i mysqlInstall) initialise(ctx context.Context, dir string) *exec.Cmd {
	options := append(i.options(dir), "--innodb-flush-log-at-trx-commit=0")
	if i.isMariaDB() {
		return exec.CommandContext(ctx, "mariadb-install-db", append(options, "--auth-root-authentication-method=normal", "--skip-test-db")...)
	}
	return exec.CommandContext(ctx, i.program, append(options, "--initialize-insecure")...)
}
