package stored

import (
	"database/sql"
	"database/sql/driver"
	"strings"

	"roster/models"
)

// Position names one change, and with it the whole history up to that change.
// The version alone cannot: after a rollback, Redis gives out the same ones again.
type Position struct {
	Version models.Version
	// ID is the id of the change's event. A change of format 1 has none.
	ID string
}

// Before reports whether p has an older version than other.
func (p Position) Before(other Position) bool { return p.Version.Compare(other.Version) < 0 }

// String returns the form that both stores keep, such as "3-17/GJ4W".
func (p Position) String() string { return p.Version.String() + "/" + p.ID }

// UnmarshalText is the inverse of String. Empty text is the zero position.
func (p *Position) UnmarshalText(text []byte) (err error) {
	*p = Position{}
	if len(text) == 0 {
		return nil
	}
	version, id, _ := strings.Cut(string(text), "/")
	p.ID = id
	p.Version, err = models.ParseVersion(version)
	return err
}

// Value lets a position be a text column.
func (p Position) Value() (driver.Value, error) { return p.String(), nil }

// Scan is the inverse of Value.
func (p *Position) Scan(column any) error {
	var text sql.NullString
	if err := text.Scan(column); err != nil {
		return err
	}
	return p.UnmarshalText([]byte(text.String))
}
