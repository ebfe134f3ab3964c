package app

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/go-sql-driver/mysql"
)

// readOnlyErrors are the numbers with which MySQL refuses a write as read-only.
var readOnlyErrors = []uint16{1290, 1792, 1836}

// primaryConnector follows a switchover behind one address. Once a connection
// finds its server read-only, no connection made before then is used again.
//
// The driver's rejectReadOnly drops only the connection that wrote. The others
// would go on reading old profiles from the old server, and fill the cache with
// them. It also hides MySQL's words from the log.
type primaryConnector struct {
	driver.Connector
	generation atomic.Uint64
}

func (p *primaryConnector) Connect(ctx context.Context) (driver.Conn, error) {
	generation := p.generation.Load()
	conn, err := p.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &primaryConn{conn.(driverConn), p, generation}, nil
}

// driverConn is all that database/sql uses of the driver's connection.
type driverConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.NamedValueChecker
	driver.Pinger
	driver.SessionResetter
	driver.Validator
}

type primaryConn struct {
	driverConn
	connector  *primaryConnector
	generation uint64
}

// ResetSession is called each time that a pool hands the connection out again.
func (c *primaryConn) ResetSession(ctx context.Context) error {
	if c.generation != c.connector.generation.Load() {
		return driver.ErrBadConn
	}
	return c.driverConn.ResetSession(ctx)
}

func (c *primaryConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	result, err := c.driverConn.ExecContext(ctx, query, args)
	return result, c.noticeReadOnly(err)
}

// QueryContext can be refused too, if it reads FOR UPDATE.
func (c *primaryConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	rows, err := c.driverConn.QueryContext(ctx, query, args)
	return rows, c.noticeReadOnly(err)
}

func (c *primaryConn) noticeReadOnly(err error) error {
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok || !slices.Contains(readOnlyErrors, refusal.Number) {
		return err
	}
	c.connector.generation.CompareAndSwap(c.generation, c.generation+1)
	// Outside a transaction, ErrBadConn makes database/sql try a new connection.
	return fmt.Errorf("MySQL is read-only: %s (%w)", refusal.Message, driver.ErrBadConn)
}
