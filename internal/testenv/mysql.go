package testenv

import (
	"context"
	"path/filepath"
	"sync"
	"testing"

	"roster/internal/servers"
)

// packageMySQL is nil until a test asks for a Database.
var packageMySQL *servers.MySQL

var startPackageMySQL = sync.OnceValue(func() (err error) {
	packageMySQL, err = servers.StartMySQL(context.Background(), filepath.Join(packageDir, "mysql"))
	return err
})

// Database returns the DSN, without parameters, of a new and empty database on
// the server that the package's tests share.
func Database(t testing.TB) (dsn string) {
	t.Helper()
	requireMain(t)
	check(t, startPackageMySQL())
	dsn, err := packageMySQL.NewDatabase(t.Context())
	check(t, err)
	return dsn
}

// MySQL starts a server for this test alone, which it may kill or pause.
func MySQL(t testing.TB) *servers.MySQL {
	t.Helper()
	server, err := servers.StartMySQL(t.Context(), t.TempDir())
	check(t, err)
	t.Cleanup(server.Kill)
	return server
}
