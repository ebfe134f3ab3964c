package transfer

import (
	"strings"
	"testing"
	"time"
)

func TestDateSpellings(t *testing.T) {
	for want, spellings := range map[string][]string{
		"2024-01-31T00:00:00Z": {
			"2024-01-31", "2024/1/31", "20240131", "31/01/2024", "1/31/2024", "31.01.2024", "31-01-2024", "1/31/24",
			"31 Jan 2024", "31-JAN-2024", "January 31, 2024", "Wednesday, 31 January 2024", "2024年1月31日", "1/31/2024 12:00 AM",
		},
		"2024-01-31T21:30:00Z": {
			"2024-01-31T21:30:00Z", "2024-01-31t21:30:00z", "2024-01-31 21:30", "2024-01-31T21:30:00", "2024-01-31 21:30:00+00",
			"2024-01-31 21:30:00 UTC", "2024-01-31T22:30:00+0100", "2024-02-01 03:00:00+05:30", "2024-01-31 16:30:00 -0500 EST",
			"Wed, 31 Jan 2024 21:30:00 GMT", "Jan 31, 2024, 9:30\u202fPM", "31/01/2024 21:30", "1706736600",
		},
		"2024-01-31T21:30:00.123Z": {"2024-01-31T21:30:00.123999Z", "2024-01-31 21:30:00.123456+00", "1706736600123", "1706736600.1234"},
		"2024-02-02T00:00:00Z":     {"02/02/2024"},
	} {
		for _, text := range spellings {
			if got, err := parseDate(text, ""); err != nil || got.Format(time.RFC3339Nano) != want {
				t.Errorf("%s: got %v, %v", text, got, err)
			}
		}
	}
}

func TestDatesThatNeedAnOrderOrAreRefused(t *testing.T) {
	for _, c := range []struct {
		text  string
		order DateOrder
		want  string
	}{
		{"01/02/2024", "", `"01/02/2024" is ambiguous; pass --date-order`},
		{"1.2.2024 10:00", "", "ambiguous"},
		{"24/01/31", "", "ambiguous"},
		{"01/02/2024", DayFirst, "2024-02-01"},
		{"01/02/2024 10:00", MonthFirst, "2024-01-02"},
		{"15-Mar-24", DayFirst, "2024-03-15"},
		{"2024-01-02", DayFirst, "2024-01-02"},
		{"31/01/2024", MonthFirst, "does not fit"},
		{"45322", "", "spreadsheet's day number"},
		{"2024-02-30", "", "not a date"},
		{"2024-01-31 25:00", "", "not a date"},
		{"2024-01-31 10:00 CST", "", "not a date"},
		{"2024", "", "not a date"},
		{"0001-01-01T00:00:00Z", "", "outside the years"},
		{"9999-12-31T23:00:00-05:00", "", "outside the years"},
	} {
		moment, err := parseDate(c.text, c.order)
		got := moment.Format(time.DateOnly)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s as %q: got %s, want %s", c.text, c.order, got, c.want)
		}
	}
}
