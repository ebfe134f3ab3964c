package embedded

import (
	"net/url"
	"os"
	"path/filepath"

	"github.com/libtnb/sqlite"
	"gorm.io/gorm"
)

// An immediate transaction stands in for SELECT ... FOR UPDATE. A commit is on
// the disk before it returns, and deleted text is overwritten.
const sqliteOptions = "_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)" +
	"&_pragma=synchronous(FULL)&_pragma=secure_delete(ON)"

// DatabaseFile is in every data folder that holds an installation.
const DatabaseFile = "roster.db"

// SQLite returns the database in a data folder, which must exist.
func SQLite(dir string) (gorm.Dialector, error) {
	path, err := filepath.Abs(filepath.Join(dir, DatabaseFile))
	if err != nil {
		return nil, err
	}
	// SQLite would make the file, with its password hashes, readable by all.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !os.IsExist(err) {
		return nil, err
	}
	escaped := (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()
	return sqlite.Open("file:" + escaped + "?" + sqliteOptions), nil
}
