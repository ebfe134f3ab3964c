package app

import (
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"gorm.io/gorm"

	"roster/internal/testenv"
)

func TestCommitGivesUpOnALostReply(t *testing.T) {
	defer func(usual time.Duration) { mysqlReplyTimeout = usual }(mysqlReplyTimeout)
	mysqlReplyTimeout = 500 * time.Millisecond

	config, err := mysql.ParseDSN(testenv.Database(t))
	if err != nil {
		t.Fatal(err)
	}
	link := testenv.Proxy(t, config.Addr)
	config.Addr = link.Addr()
	// Or the server would end the wait, as one that has died cannot.
	config.Params = map[string]string{"wait_timeout": "3600"}
	connector, _, err := mysqlConnector(config.FormatDSN())
	if err != nil {
		t.Fatal(err)
	}
	db, err := openGORM(mysqlPool(connector, 1))
	if err != nil {
		t.Fatal(err)
	}

	var tx *gorm.DB
	testenv.Eventually(t, "a transaction begins", func() bool {
		tx = db.WithContext(t.Context()).Begin()
		return tx.Error == nil
	})
	link.DropReplies()
	ended := make(chan error, 1)
	go func() { ended <- tx.Commit().Error }()
	testenv.Eventually(t, "COMMIT gives up", func() bool { return len(ended) > 0 })
	if <-ended == nil {
		t.Error("COMMIT succeeded without a reply")
	}
}
