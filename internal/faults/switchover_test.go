//go:build linux

package faults

import (
	"fmt"
	"net"
	"os"
	"path/filepath"

	"roster/internal/servers"
	"roster/internal/testenv"
)

// In a switchover, a store's address comes to lead to another server. The old
// server stays up, and so do the connections to it.

// failOver has Redis hand over to a replica, which loses no write.
func (r *rig) failOver(to *servers.Redis) {
	host, port, err := net.SplitHostPort(to.Addr())
	must(r.t, err)
	old := r.redis
	must(r.t, old.Do(r.t.Context(), "FAILOVER", "TO", host, port).Err())
	awaitInfo(r.t, old, "role:slave", "master_failover_state:no-failover")
	r.useRedis(to)
	for _, l := range r.redisLinks {
		l.pointTo(to.Addr())
	}
}

func (r *rig) switchToReplica() {
	_, replicas := r.replicas.roles(r.addressed)
	r.failOver(pick(r.random, replicas...).Redis)
	promoted, replicas := r.replicas.roles(r.addressed)
	r.replicas.follow(promoted, replicas...)
}

func (r *rig) switchToNewRedis() {
	old, next := r.addressed, testenv.Redis(r.t, r.redisArgs...)
	client := testenv.RedisClient(r.t, next)
	replicate(r.t, client, old.Addr())
	awaitInfo(r.t, r.redis, "state=online")
	awaitInfo(r.t, client, "master_link_status:up", "aof_rewrite_in_progress:0", "aof_rewrite_scheduled:0")
	r.failOver(next)
	r.awaitHealed()
	old.Kill()
	r.saveSnapshot()
}

// switchMySQL leaves the old server read-only, until it is switched to again.
func (r *rig) switchMySQL() {
	if r.standby == nil {
		r.standby = startBackupServer(r.t)
	}
	r.exec("SET GLOBAL read_only = ON")
	r.copyDatabaseTo(r.standby)
	old := r.mysql
	r.useMySQL(r.standby)
	r.standby = old
	r.exec("SET GLOBAL read_only = OFF")
	for _, l := range r.mysqlLinks {
		l.pointTo(r.mysql.Addr())
	}
	r.awaitWriteInRedis()
	r.awaitBackup()
	r.saveDump() // the last one is on the old server
}

// copyDatabaseTo stands in for replication.
func (r *rig) copyDatabaseTo(server *servers.MySQL) {
	target := connectAsRoot(r.t, server, "")
	// Each server reads and writes files only in a folder of its own.
	var from, to string
	must(r.t, r.db.QueryRow("SELECT @@secure_file_priv").Scan(&from))
	must(r.t, target.QueryRow("SELECT @@secure_file_priv").Scan(&to))

	script := fmt.Sprintf("DROP DATABASE %[1]s; CREATE DATABASE %[1]s; USE %[1]s", backupDatabase)
	tables, err := r.db.Query("SHOW TABLES")
	must(r.t, err)
	defer tables.Close()
	for tables.Next() {
		var table, definition string
		must(r.t, tables.Scan(&table))
		must(r.t, r.db.QueryRow("SHOW CREATE TABLE "+table).Scan(&table, &definition))
		r.exec(fmt.Sprintf("SELECT * FROM %s INTO OUTFILE '%s'", table, filepath.Join(from, table)))
		must(r.t, os.Rename(filepath.Join(from, table), filepath.Join(to, table+".rows")))
		script += fmt.Sprintf("; %s; LOAD DATA INFILE '%s.rows' INTO TABLE %s CHARACTER SET binary", definition, filepath.Join(to, table), table)
	}
	must(r.t, tables.Err())
	_, err = target.Exec(script)
	must(r.t, err)
}
