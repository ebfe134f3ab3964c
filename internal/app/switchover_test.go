package app

import (
	"strings"
	"testing"
	"time"

	"gorm.io/gorm"

	"roster/internal/testenv"
)

func TestSwitchover(t *testing.T) {
	old, successor := startOwnMySQL(t), startOwnMySQL(t)
	for name, server := range map[string]ownMySQL{"old": old, "new": successor} {
		server.exec("CREATE TABLE roster.server (name TEXT, writes INT)")
		server.exec("INSERT INTO roster.server VALUES ('" + name + "', 0)")
	}
	old.exec("SET GLOBAL read_only = 1")
	const write = "UPDATE server SET writes = writes + 1"
	serverOf := func(db *gorm.DB) (name string) {
		db.Raw("SELECT name FROM server").Scan(&name)
		return name
	}
	// connect returns two pools, each with a connection to the old server.
	connect := func(t *testing.T, connectionLife time.Duration) (address *relay, reader, writer *gorm.DB) {
		defer func(usual time.Duration) { mysqlConnectionLife = usual }(mysqlConnectionLife)
		mysqlConnectionLife = connectionLife
		address = startRelay(t, old.Addr(), "", "")
		a := &App{config: Config{MySQL: dsnAt(address.address)}}
		t.Cleanup(a.Close)
		must(t, a.openMySQL())
		if serverOf(a.DB) != "old" || serverOf(a.backupDB) != "old" {
			t.Fatal("the pools did not reach the old server")
		}
		return address, a.DB, a.backupDB
	}

	t.Run("one refused write moves every connection", func(t *testing.T) {
		address, reader, writer := connect(t, time.Hour)
		address.upstream.Store(successor.Addr())
		must(t, writer.Exec(write).Error)
		if got := serverOf(reader); got != "new" {
			t.Errorf("the other pool reads from %q", got)
		}
	})
	t.Run("connections that only read move too", func(t *testing.T) {
		address, reader, _ := connect(t, time.Second)
		address.upstream.Store(successor.Addr())
		testenv.Eventually(t, "reads reach the new server", func() bool { return serverOf(reader) == "new" })
	})
	t.Run("the error says read-only", func(t *testing.T) {
		_, _, writer := connect(t, time.Hour)
		for _, err := range []error{
			writer.Exec(write).Error,
			writer.Transaction(func(tx *gorm.DB) error { return tx.Raw(write).Scan(new(int)).Error }),
		} {
			if err == nil || !strings.Contains(err.Error(), "MySQL is read-only") {
				t.Errorf("got %v", err)
			}
		}
	})
}
