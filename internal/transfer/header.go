package transfer

import (
	"fmt"
	"slices"
	"strings"
)

const absent = -1

// layout gives each column's place among a row's fields, or absent.
type layout [columnCount]int

var columnsByName = func() map[string]column {
	columns := map[string]column{}
	for c, name := range columnNames {
		columns[squash(name)] = column(c)
	}
	return columns
}()

// aliases count only where the column's own name is missing.
var aliases = map[string]column{
	"emailaddress":      colEmail,
	"password":          colPasswordHash,
	"encryptedpassword": colPasswordHash,
	"passworddigest":    colPasswordHash,
}

// findColumns matches a CSV header, or a JSON object's keys, to the columns.
func findColumns(names []string) (layout, error) {
	var places layout
	for c := range places {
		places[c] = absent
	}
	for _, known := range []map[string]column{columnsByName, aliases} {
		before := places
		for place, name := range names {
			c, ok := known[squash(name)]
			if !ok || before[c] != absent {
				continue
			}
			if places[c] != absent {
				return places, fmt.Errorf("both %q and %q name the column %s; remove one", names[places[c]], name, columnNames[c])
			}
			places[c] = place
		}
	}
	return places, nil
}

// missing lists the required columns that are absent. The hash's column is one:
// an import never overwrites, so a misspelt header would cost every password.
func (l layout) missing() []string {
	var names []string
	for _, c := range []column{colUsername, colEmail, colPasswordHash} {
		if l[c] == absent {
			names = append(names, columnNames[c])
		}
	}
	return names
}

// noteIgnored names the columns that are not read, in case one was meant to be.
func (l layout) noteIgnored(names []string, note func(string)) {
	var ignored []string
	for place, name := range names {
		if name = strings.TrimSpace(name); name != "" && !slices.Contains(l[:], place) {
			ignored = append(ignored, quote(name))
		}
	}
	if ignored != nil {
		note("ignoring the columns " + strings.Join(ignored, ", "))
	}
}
