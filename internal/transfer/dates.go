package transfer

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// DateOrder says how to read a date such as 01/02/2024. Without one, a date that
// has two readings is refused.
type DateOrder string

// The orders, as the command line names them.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
)

var (
	errNotADate      = errors.New("is not a date that Roster reads; write it like 2024-01-31 or 2024-01-31T09:30:00Z")
	errAmbiguousDate = errors.New("is ambiguous; pass --date-order dmy or --date-order mdy, or write it like 2024-01-31")
	errSerialDate    = errors.New("looks like a spreadsheet's day number, which is ambiguous; format the column as a date and save again")
	errDateRange     = errors.New("is outside the years 1900 to 9999")

	unixTime  = regexp.MustCompile(`^(?:(\d{9,10})(?:\.(\d+))?|(\d{9,10})(\d{3}))$`)
	serialDay = regexp.MustCompile(`^\d{5}(?:[.,]\d+)?$`)
	// timeOfDay matches the end of a date: the clock, AM or PM, and the offset.
	timeOfDay = regexp.MustCompile(`(?:T|,? )(\d\d?:\d\d)(:\d\d(?:[.,]\d+)?)? ?(AM|PM)? ?(?:Z|UTC|GMT)?(?:([+-]\d\d):?(\d\d)?(?: [A-Z]+)?)?$`)
	weekday   = regexp.MustCompile(`^(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,? `)
)

// parseDate reads a time without a zone as UTC.
func parseDate(text string, order DateOrder) (time.Time, error) {
	moment, err := parseSpelling(text, order)
	moment = moment.UTC().Truncate(time.Millisecond)
	if err == nil && (moment.Year() < 1900 || moment.Year() > 9999) {
		err = errDateRange
	}
	if err != nil {
		return time.Time{}, fmt.Errorf("%s %w", quote(text), err)
	}
	return moment, nil
}

func parseSpelling(text string, order DateOrder) (time.Time, error) {
	// What Roster and the databases write takes the short way.
	for _, layout := range []string{time.RFC3339, time.DateTime, time.DateTime + "-07"} {
		if moment, err := time.Parse(layout, text); err == nil {
			return moment, nil
		}
	}
	text = strings.ToUpper(strings.Join(strings.Fields(text), " "))
	if parts := unixTime.FindStringSubmatch(text); parts != nil {
		seconds, fraction := parts[1]+parts[3], parts[2]+parts[4]
		millis, err := strconv.ParseInt(seconds+(fraction + "000")[:3], 10, 64)
		return time.UnixMilli(millis), err
	}
	if serialDay.MatchString(text) {
		return time.Time{}, errSerialDate
	}
	parts := timeOfDay.FindStringSubmatch(text)
	if parts == nil {
		return parseDay(text, order)
	}
	day, err := parseDay(strings.TrimSuffix(text, parts[0]), order)
	if err != nil {
		return time.Time{}, err
	}
	layout := "2006-01-02 15:04:05 -0700"
	if parts[3] != "" {
		layout = "2006-01-02 3:04:05PM -0700"
	}
	clock, offset := parts[1]+cmp.Or(parts[2], ":00")+parts[3], cmp.Or(parts[4], "+00")+cmp.Or(parts[5], "00")
	moment, err := time.Parse(layout, day.Format(time.DateOnly)+" "+clock+" "+offset)
	if err != nil {
		return time.Time{}, errNotADate
	}
	return moment, nil
}

func parseDay(text string, order DateOrder) (time.Time, error) {
	text = strings.Join(strings.FieldsFunc(weekday.ReplaceAllString(text, ""), func(r rune) bool {
		return strings.ContainsRune("-/., 年月日", r)
	}), " ")
	read := func(layouts ...string) (time.Time, bool) {
		for _, layout := range layouts {
			if day, err := time.Parse(layout, text); err == nil {
				return day, true
			}
		}
		return time.Time{}, false
	}
	if day, ok := read("2006 1 2", "20060102", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006"); ok {
		return day, nil
	}

	dayFirst, dayFirstOK := read("2 1 2006", "2 1 06", "2 Jan 06")
	monthFirst, monthFirstOK := read("1 2 2006", "1 2 06", "Jan 2 06")
	_, mayBeYearFirst := read("06 1 2", "06 Jan 2")
	switch {
	case order == DayFirst && dayFirstOK:
		return dayFirst, nil
	case order == MonthFirst && monthFirstOK:
		return monthFirst, nil
	case order != "" && (dayFirstOK || monthFirstOK):
		return time.Time{}, fmt.Errorf("does not fit --date-order %s", order)
	case dayFirstOK && monthFirstOK && !dayFirst.Equal(monthFirst), mayBeYearFirst:
		return time.Time{}, errAmbiguousDate
	case dayFirstOK:
		return dayFirst, nil
	case monthFirstOK:
		return monthFirst, nil
	}
	return time.Time{}, errNotADate
}
