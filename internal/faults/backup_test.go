//go:build linux

package faults

import (
	"encoding/json"
	"fmt"

	"roster/internal/testenv"
)

// These faults make MySQL lose data, or refuse it.

// The dump is a second database. It is written and loaded in one transaction
// that holds the control row, as every writer of the backup does.
const holdControl = "SELECT id FROM control FOR UPDATE"

func (r *rig) saveDump() {
	r.exec(`CREATE DATABASE IF NOT EXISTS dump; CREATE TABLE IF NOT EXISTS dump.accounts LIKE accounts;
		CREATE TABLE IF NOT EXISTS dump.events LIKE events; CREATE TABLE IF NOT EXISTS dump.control LIKE control;
		START TRANSACTION; ` + holdControl + `;
		DELETE FROM dump.accounts; INSERT INTO dump.accounts SELECT * FROM accounts;
		DELETE FROM dump.events; INSERT INTO dump.events SELECT * FROM events;
		REPLACE INTO dump.control SELECT * FROM control; COMMIT`)
}

func (r *rig) loadDump() {
	r.archiveEventsAnd(`
		DELETE FROM accounts; INSERT INTO accounts SELECT * FROM dump.accounts;
		DELETE FROM events; INSERT INTO events SELECT * FROM dump.events;
		REPLACE INTO control SELECT * FROM dump.control`)
}

// emptyDatabase leaves not even the tables. A new server has none of the old connections.
func (r *rig) emptyDatabase() {
	defer cutLinks(r.mysqlLinks...)()
	r.archiveEventsAnd(fmt.Sprintf("DROP DATABASE %[1]s; CREATE DATABASE %[1]s", backupDatabase))
}

// archiveEventsAnd lets no event arrive between the archiving and the statements.
func (r *rig) archiveEventsAnd(statements string) {
	r.t.Helper()
	tx, err := r.db.Begin()
	must(r.t, err)
	defer func() { _ = tx.Rollback() }()
	_, err = tx.Exec(holdControl)
	must(r.t, err)
	r.archive.addFromMySQL(r.t, tx)
	_, err = tx.Exec(statements)
	must(r.t, err)
	must(r.t, tx.Commit())
}

// loseLastCommit is a failover to a replica of MySQL that lagged, and that takes
// no writes yet.
func (r *rig) loseLastCommit() {
	resume := r.still()
	defer resume()
	r.awaitBackup()
	r.saveDump()
	r.register(r.anyDirector())
	r.awaitEmptyStream()

	heal := cutLinks(r.mysqlLinks...)
	r.loadDump()
	r.exec("SET GLOBAL read_only = ON")
	defer r.exec("SET GLOBAL read_only = OFF")
	heal()
	resume()
	r.linger()
}

// awaitEmptyStream needs the clients to be still.
func (r *rig) awaitEmptyStream() {
	r.t.Helper()
	testenv.Eventually(r.t, "the stream is empty", func() bool { return r.marks().Backlog == 0 })
}

// rejectInserts makes a table answer with an error number where a condition holds.
func (r *rig) rejectInserts(table, condition string, errorNumber int) (undo func()) {
	r.exec(fmt.Sprintf(`CREATE TRIGGER rejection BEFORE INSERT ON %s FOR EACH ROW
		IF %s THEN SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = %d; END IF`, table, condition, errorNumber))
	return func() { r.exec("DROP TRIGGER rejection") }
}

// fillMySQLDisk gives the error of a full disk, since a real one would need a mount.
func (r *rig) fillMySQLDisk() {
	const tableIsFull = 1114
	defer r.rejectInserts("events", "TRUE", tableIsFull)()
	r.awaitWriteInRedis()
	r.linger()
}

// rejectRow blocks the backup with one email address. The backup must heal while
// the rule still stands, once the account has another address or is deleted.
func (r *rig) rejectRow() {
	const unhandledSignal = 1644
	c, p, deletes := r.anyDirector(), r.newPool(), r.random.IntN(2) == 0
	defer r.rejectInserts("accounts", "NEW.email_key = '"+p.email(0)+"'", unhandledSignal)()

	var password int
	testenv.Eventually(r.t, "the sign-up reaches Redis", func() bool {
		password = c.signUp(p, 0, 0).password
		return c.signIn(p, 0, password) != ""
	})
	testenv.Eventually(r.t, "roster status names the account", func() bool { return r.status().BlockedBy == p.name(0) })
	r.linger()

	testenv.Eventually(r.t, "the account gives up the address", func() bool {
		switch session := c.signIn(p, 0, password); {
		case session == "":
		case deletes:
			c.deleteAccount(p, 0, password, session)
		default:
			c.changeEmail(p, 0, password, 1, session)
		}
		accounts, err := r.record.Accounts(r.t.Context(), p.name(0))
		return err == nil && (accounts[0] == nil || accounts[0].EmailKey != p.email(0))
	})
	r.awaitBackup()
}

type statusReport struct {
	BlockedBy     string `json:"backup_blocked_by"`
	WritesRefused string `json:"writes_refused"`
}

// status is empty if the command fails.
func (r *rig) status() (report statusReport) {
	output, _ := command(r.t, append([]string{"status", "--json"}, r.storeFlags()...)...).Output()
	_ = json.Unmarshal(output, &report)
	return report
}
