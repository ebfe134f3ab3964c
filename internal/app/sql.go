package app

import (
	"cmp"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	gormmysql "gorm.io/driver/mysql"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"
)

const (
	mysqlDialTimeout = 2 * time.Second
	// The backup has a pool of its own, so that profile work cannot starve it.
	profileConnections, backupConnections = 16, 8
	// MySQL drops a connection that is silent for this long. Otherwise a frozen
	// instance would hold the control row, and with it every other's backup.
	mysqlSilence = 10 * time.Second
)

// mysqlReplyTimeout is for COMMIT, ROLLBACK and the migrations, which no
// deadline reaches. Without it, one reply that never comes stalls the backup.
var mysqlReplyTimeout = time.Minute

// mysqlConnectionLife moves the connections after a switchover, even if no write
// meets the old server's refusal.
var mysqlConnectionLife = 30 * time.Second

// mysqlConnector also returns a name for the database that is safe to print.
func mysqlConnector(dsn string) (driver.Connector, string, error) {
	config, err := mysql.ParseDSN(strings.TrimSpace(dsn))
	// The parser's words are withheld, as they can quote the password.
	if err != nil || config.DBName == "" || config.Net != "unix" && !strings.HasPrefix(config.Net, "tcp") || strings.HasPrefix(dsn, "mysql://") {
		return nil, "", errors.New("--mysql: not a DSN like user:password@tcp(host:3306)/database")
	}
	config.ParseTime, config.Loc = true, time.UTC
	config.InterpolateParams = true // a batch is then one round trip
	config.Timeout = cmp.Or(config.Timeout, mysqlDialTimeout)
	config.ReadTimeout = cmp.Or(config.ReadTimeout, mysqlReplyTimeout)
	config.RejectReadOnly = false // primaryConnector does that, and must see the refusal
	config.Logger = &mysql.NopLogger{}
	if config.Params == nil {
		config.Params = map[string]string{}
	}
	config.Params["wait_timeout"] = cmp.Or(config.Params["wait_timeout"], fmt.Sprint(mysqlSilence.Seconds()))
	// Any narrower character set would mangle names on their way to the backup.
	if err := config.Apply(mysql.Charset("utf8mb4", "utf8mb4_bin")); err != nil {
		return nil, "", err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, "", fmt.Errorf("--mysql: %w", err)
	}
	return &primaryConnector{Connector: connector}, config.Addr + "/" + config.DBName, nil
}

// mysqlPool returns a pool that connects when first used.
func mysqlPool(connector driver.Connector, connections int) gorm.Dialector {
	pool := sql.OpenDB(connector)
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	pool.SetConnMaxLifetime(mysqlConnectionLife)
	pool.SetConnMaxIdleTime(mysqlSilence / 2)
	return gormmysql.New(gormmysql.Config{Conn: pool, SkipInitializeWithVersion: true})
}

func openGORM(dialector gorm.Dialector) (*gorm.DB, error) {
	// GORM's logger would print statements, and the password hashes in them.
	return gorm.Open(dialector, &gorm.Config{Logger: logger.Discard, SkipDefaultTransaction: true, DisableAutomaticPing: true})
}
