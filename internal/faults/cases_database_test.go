//go:build linux

package faults

import (
	"database/sql"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	"roster/internal/testenv"
)

// sceneDatabase is the test's own way into a database, as root.
type sceneDatabase struct {
	*sql.DB
	t          *testing.T
	addr, name string
}

// openSceneDatabase also gives Roster a user of its own, since root may write to
// a read-only server.
func openSceneDatabase(t *testing.T, dsn string) *sceneDatabase {
	config, err := mysql.ParseDSN(dsn)
	must(t, err)
	db, err := sql.Open("mysql", dsn+"?interpolateParams=true")
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	d := &sceneDatabase{DB: db, t: t, addr: config.Addr, name: config.DBName}
	d.exec("CREATE USER IF NOT EXISTS roster")
	d.exec("GRANT ALL ON " + d.name + ".* TO roster")
	return d
}

// useOwnMySQL moves the scene to a server that it may turn read-only.
func (s *scene) useOwnMySQL() {
	dsn, err := testenv.MySQL(s.t).NewDatabase(s.t.Context())
	must(s.t, err)
	s.db = openSceneDatabase(s.t, dsn)
}

// dsnAt returns Roster's DSN, for an address that leads to the server.
func (d *sceneDatabase) dsnAt(addr string) string { return "roster@tcp(" + addr + ")/" + d.name }

// namesake creates an empty database on this server, with the name of another.
func (d *sceneDatabase) namesake(other *sceneDatabase) *sceneDatabase {
	d.exec("CREATE DATABASE " + other.name)
	return openSceneDatabase(d.t, "root@tcp("+d.addr+")/"+other.name)
}

func (d *sceneDatabase) exec(statement string) {
	d.t.Helper()
	_, err := d.Exec(statement)
	must(d.t, err)
}

// liveRows counts the accounts, not deleted, whose name matches a LIKE pattern.
func (d *sceneDatabase) liveRows(pattern string) (count int) {
	d.t.Helper()
	must(d.t, d.QueryRow("SELECT COUNT(*) FROM accounts WHERE NOT deleted AND username_key LIKE ?", pattern).Scan(&count))
	return count
}

// awaitBackedUp waits until the backup has a row for each name from newName.
func (s *scene) awaitBackedUp() {
	s.t.Helper()
	awaitValue(s.t, "the number of new accounts in MySQL", s.signUps, func() int { return s.db.liveRows("user-%") })
}

type dumpedTable struct {
	name, definition string
	rows             [][]any
}

// dump reads every table as it is at one moment, whatever the schema.
func (d *sceneDatabase) dump() (tables []dumpedTable) {
	tx, err := d.Begin()
	must(d.t, err)
	defer func() { must(d.t, tx.Rollback()) }()
	for _, row := range d.readRows(tx, "SHOW TABLES") {
		var table dumpedTable
		must(d.t, tx.QueryRow("SHOW CREATE TABLE "+string(row[0].([]byte))).Scan(&table.name, &table.definition))
		table.rows = d.readRows(tx, "SELECT * FROM "+table.name)
		tables = append(tables, table)
	}
	return tables
}

func (d *sceneDatabase) readRows(tx *sql.Tx, query string) (found [][]any) {
	rows, err := tx.Query(query)
	must(d.t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	must(d.t, err)
	for rows.Next() {
		row, targets := make([]any, len(columns)), make([]any, len(columns))
		for i := range row {
			targets[i] = &row[i]
		}
		must(d.t, rows.Scan(targets...))
		found = append(found, row)
	}
	must(d.t, rows.Err())
	return found
}

// load puts a dump's rows in place in one transaction. It holds the control row
// first, as every writer of the backup does.
func (d *sceneDatabase) load(tables []dumpedTable) {
	for _, table := range tables {
		d.exec(strings.Replace(table.definition, "CREATE TABLE", "CREATE TABLE IF NOT EXISTS", 1))
	}
	tx, err := d.BeginTx(d.t.Context(), nil)
	must(d.t, err)
	d.readRows(tx, "SELECT id FROM control FOR UPDATE")
	for _, table := range tables {
		_, err := tx.Exec("DELETE FROM " + table.name)
		must(d.t, err)
		for _, row := range table.rows {
			_, err := tx.Exec("INSERT INTO "+table.name+" VALUES (?"+strings.Repeat(", ?", len(row)-1)+")", row...)
			must(d.t, err)
		}
	}
	must(d.t, tx.Commit())
}

// dumpOneCommitBehind returns a dump that lacks only the newest sign-up.
func (s *scene) dumpOneCommitBehind() []dumpedTable {
	s.t.Helper()
	dump := s.db.dump()
	s.signUp(s.newName())
	s.awaitHealed()
	return dump
}
