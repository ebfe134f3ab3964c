package app

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-sql-driver/mysql"

	"roster/models"
)

// backupPatience is how long a start waits for MySQL while Redis could serve.
const backupPatience = 3 * time.Second

// prepareToServe is Prepare, but only warns of an outage of MySQL. The backup
// prepares the stores again when MySQL is back.
func (a *App) prepareToServe(ctx context.Context) error {
	if a.config.embedded() {
		return a.Prepare(ctx)
	}
	marks, err := a.Store.Marks(ctx)
	if err != nil {
		return cannotUseStores(err)
	}
	if marks.Format > models.Format {
		return cannotUseStores(a.Backup.Prepare(ctx)) // it refuses this without MySQL too
	}

	// This goes on if the start stops waiting, so that no migration is cut off.
	checked := make(chan error, 1)
	a.startWorker(func(ctx context.Context) { checked <- a.checkBackup(ctx) })
	var impatient <-chan time.Time
	if marks.Ready {
		impatient = time.After(backupPatience)
	}
	select {
	case err := <-checked:
		return err
	case <-impatient:
		a.warnOfBackup(fmt.Errorf("%s did not answer within %s", a.sqlName, backupPatience))
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// checkBackup returns only the errors that waiting cannot mend, and logs the others.
func (a *App) checkBackup(ctx context.Context) error {
	err := a.PingBackup(ctx)
	if err == nil {
		err = cannotUseStores(a.Backup.Prepare(ctx))
		if err != nil && models.CodeOf(err) != models.CodeUnavailable {
			return err // a newer format, or different installations
		}
	}
	if err == nil {
		err = a.checkWritable(ctx)
	}
	if isWrongSetUp(err) {
		return err
	}
	if err != nil && ctx.Err() == nil {
		a.warnOfBackup(err)
	}
	return nil
}

func (a *App) checkWritable(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, connectWithin)
	defer cancel()
	// This only serves a warning, so a server that will not say counts as writable.
	var readOnly string
	_ = a.backupDB.WithContext(ctx).Raw("SELECT @@read_only").Scan(&readOnly)
	if readOnly == "1" || readOnly == "ON" {
		return errors.New(a.sqlName + " is read-only")
	}
	return nil
}

func (a *App) warnOfBackup(err error) {
	a.log.Warn("starting without the backup; whatever needs MySQL gets 503 until it is back", "error", err)
}

var (
	// MySQL's numbers for a refused login that have no SQLSTATE of their own: the
	// host is not allowed, an unknown way to sign in, an expired password (two), a
	// locked account (two), and TLS is required.
	refusedLogins = []uint16{1130, 1251, 1820, 1862, 3118, 4151, 3159}
	// MySQL's numbers for a user who has too many connections, or has used up a quota.
	exhaustedQuotas = []uint16{1203, 1226}
	// The driver's errors for a server that wants another way to connect.
	handshakeErrors = []error{mysql.ErrNoTLS, mysql.ErrCleartextPassword, mysql.ErrNativePassword, mysql.ErrOldPassword, mysql.ErrUnknownPlugin}
)

// isWrongSetUp tells an error that an operator must mend from an outage.
func isWrongSetUp(err error) bool {
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok {
		// Class 28 is a wrong user or password. Class 42 is a missing database or
		// privilege, or a schema that does not fit.
		class := string(refusal.SQLState[:2])
		return class == "28" || class == "42" && !slices.Contains(exhaustedQuotas, refusal.Number) || slices.Contains(refusedLogins, refusal.Number)
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted || slices.ContainsFunc(handshakeErrors, func(known error) bool { return errors.Is(err, known) })
}
