package transfer

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxTitleLines is how far down the header is looked for.
const maxTitleLines = 100

var errUnclosedQuote = errors.New(`a quoted field is not closed properly, or not within the limit of 1 MiB; write a " inside one as ""`)

// csvReader hands encoding/csv one row at a time. Given the whole file, it would
// hold a row of any length, and one stray quote would swallow the rows after it.
type csvReader struct {
	lines     *lineReader
	separator rune
	header    []string
	columns   layout
	buffer    *bufio.Reader
}

func newCSVReader(lines *lineReader, note func(string)) (*csvReader, error) {
	r := &csvReader{lines: lines, buffer: bufio.NewReader(nil)}
	if err := r.findHeader(); err != nil {
		return nil, err
	}
	r.columns.noteIgnored(r.header, note)
	return r, nil
}

// findHeader takes the first line that, with one of the separators, names the required columns.
func (r *csvReader) findHeader() error {
	failure := errors.New("no header found: one of the first 100 lines must name the columns username, email and password_hash")
	fewestMissing := 3
	for range maxTitleLines {
		l, err := r.lines.next()
		switch {
		case errors.Is(err, io.EOF):
			return failure
		case err != nil:
			return err
		case l.tooLong:
			return fmt.Errorf("line %d: %w", l.number, errTooLong)
		case fewestMissing == 3 && (!utf8.ValidString(l.text) || strings.ContainsRune(l.text, 0)):
			failure = errors.New("no header found, and the file holds bytes that are not Unicode text; save it as CSV in UTF-8")
		}
		// UTF-16 without its mark would pass for a header, but not for rows.
		if strings.ContainsRune(l.text, 0) {
			continue
		}
		for _, r.separator = range ",;\t" {
			if r.header, err = r.split(l.text); err != nil {
				continue
			}
			if r.columns, err = findColumns(r.header); err != nil {
				failure = fmt.Errorf("line %d: %w", l.number, err)
				fewestMissing = 0
				continue
			}
			missing := r.columns.missing()
			if missing == nil {
				return nil
			}
			if len(missing) < fewestMissing && len(r.header) > 1 {
				failure = fmt.Errorf("line %d: the header has no column for %s", l.number, strings.Join(missing, " or "))
				fewestMissing = len(missing)
			}
		}
	}
	return failure
}

func (r *csvReader) next() (row, error) {
	for {
		first, err := r.lines.next()
		if err != nil {
			return row{}, err
		}
		if first.tooLong {
			return row{line: first.number, err: errTooLong}, nil
		}
		fields, err := r.split(first.text)
		if err != nil {
			if fields, err = r.readOn(first); err != nil {
				return row{line: first.number, err: err}, nil
			}
		}
		if !allBlank(fields) && !slices.Equal(fields, r.header) {
			return r.pick(first.number, fields), nil
		}
	}
}

// readOn joins the lines of a row that has a line break in a quoted field. If they
// make no row, only the first is refused, and the others are read again.
func (r *csvReader) readOn(first line) ([]string, error) {
	var taken []line
	var text strings.Builder
	text.WriteString(first.text)
	for open := r.endsInQuotes(first.text); open && text.Len() <= maxRowBytes; {
		l, err := r.lines.next()
		if err != nil {
			break // the next row meets it again
		}
		taken = append(taken, l)
		text.WriteString("\n" + l.text)
		open = !l.tooLong && (!strings.Contains(l.text, `"`) || r.endsInQuotes(`"`+l.text))
	}
	fields, err := r.split(text.String())
	if err != nil || text.Len() > maxRowBytes || r.checkWidth(fields) != nil {
		r.lines.giveBack(taken)
		return nil, errUnclosedQuote
	}
	return fields, nil
}

func (r *csvReader) endsInQuotes(text string) bool {
	_, asItIs := r.split(text)
	_, onceClosed := r.split(text + `"`)
	return asItIs != nil && onceClosed == nil
}

// split reads one row's fields.
func (r *csvReader) split(text string) ([]string, error) {
	read := func(lazyQuotes bool) ([]string, error) {
		r.buffer.Reset(strings.NewReader(text))
		parser := csv.NewReader(r.buffer)
		// With tabs, trimming would eat the empty fields.
		parser.Comma, parser.LazyQuotes, parser.TrimLeadingSpace = r.separator, lazyQuotes, r.separator != '\t'
		return parser.Read()
	}
	fields, err := read(false)
	switch {
	case errors.Is(err, io.EOF):
		return nil, nil
	case errors.Is(err, csv.ErrBareQuote):
		// A quote in mid-field, as in 5" disk, can only be text.
		return read(true)
	}
	return fields, err
}

func allBlank(fields []string) bool {
	return !slices.ContainsFunc(fields, func(field string) bool { return strings.TrimSpace(field) != "" })
}

func (r *csvReader) checkWidth(fields []string) error {
	width := len(r.header)
	switch {
	case len(fields) > width+1, len(fields) > width && !allBlank(fields[width:]): // a row may end with a separator
		return fmt.Errorf("the row has %d fields and the header %d; quote a field that holds %q, as an argon2 hash may", len(fields), width, r.separator)
	case len(fields) <= slices.Max(r.columns[:]):
		return fmt.Errorf("the row has only %d of the header's %d fields", len(fields), width)
	}
	return nil
}

func (r *csvReader) pick(number int, fields []string) row {
	picked := row{line: number, err: r.checkWidth(fields)}
	for c, place := range r.columns {
		if place != absent && picked.err == nil {
			picked.record[c] = unguardFormulas(fields[place])
		}
	}
	return picked
}
