package servers

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	_ "github.com/go-sql-driver/mysql" // the driver behind sql.Open
)

// MySQL is a MySQL or MariaDB server, whose root has no password.
type MySQL struct {
	process
}

// StartMySQL starts an empty server that keeps its files in dir. The program
// is mariadbd or mysqld, whichever comes first on the PATH. Commits are
// flushed to disk as usual; the binary log is off.
func StartMySQL(ctx context.Context, dir string) (*MySQL, error) {
	installed, err := findMySQL(ctx)
	if err != nil {
		return nil, err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	template, err := installed.template(ctx)
	if err != nil {
		return nil, fmt.Errorf("initialise a data folder for %s: %w", installed.program, err)
	}
	if err := os.CopyFS(filepath.Join(dir, "data"), os.DirFS(template)); err != nil {
		return nil, fmt.Errorf("copy the data folder: %w", err)
	}
	args := func(port int) []string {
		return slices.Concat(installed.options(dir), []string{
			"--bind-address=127.0.0.1", "--port=" + strconv.Itoa(port),
			"--socket=mysql.sock", // relative, since a socket's path may have only about 100 bytes
			"--secure-file-priv=" + dir,
			"--max-connections=1000",
		})
	}
	m := &MySQL{process{program: installed.program, args: args, dir: dir, readyLine: "ready for connections"}}
	if err := m.startOnFreePort(ctx); err != nil {
		return nil, err
	}
	return m, nil
}

// NewDatabase creates an empty database, and returns its DSN, without parameters.
func (m *MySQL) NewDatabase(ctx context.Context) (dsn string, err error) {
	server := "root@tcp(" + m.Addr() + ")/"
	db, err := sql.Open("mysql", server)
	if err != nil {
		return "", err
	}
	name := "roster_" + strings.ToLower(rand.Text())
	_, err = db.ExecContext(ctx, "CREATE DATABASE "+name)
	if err = errors.Join(err, db.Close()); err != nil {
		return "", fmt.Errorf("create a database: %w", err)
	}
	return server + name, nil
}
