package transfer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"roster/internal/stored"
	"roster/models"
)

const (
	formatKey, detailsKey = "format", "details"
	// Redis's scripts and the backup's batches must be able to take any account.
	maxDetailsBytes, maxDetailsDepth = 128 << 10, 32
)

var (
	errNewerFormat = fmt.Errorf("the file is in a newer format than this version of Roster reads, which is %d; upgrade Roster", models.Format)
	errJSONArray   = errors.New("the file is a JSON array, and not one object per line; jq -c '.[]' converts it")
)

type jsonlReader struct {
	lines *lineReader
	note  func(string)
	// keys are those of the last object, which most lines share, and columns their layout.
	keys    []string
	columns layout
}

func (r *jsonlReader) next() (row, error) {
	for {
		l, err := r.lines.next()
		if err != nil {
			return row{}, err
		}
		if l.tooLong {
			return row{line: l.number, err: errTooLong}, nil
		}
		text := strings.TrimSpace(l.text)
		if text == "" {
			continue
		}
		parsed, err := r.decode(text)
		if errors.Is(err, errNewerFormat) || errors.Is(err, errJSONArray) {
			return row{}, fmt.Errorf("line %d: %w", l.number, err)
		}
		parsed.line, parsed.err = l.number, err
		return parsed, nil
	}
}

func (r *jsonlReader) decode(text string) (row, error) {
	// encoding/json would replace such bytes without a word.
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return row{}, errNotText
	}
	if r.keys == nil && text[0] == '[' {
		return row{}, errJSONArray
	}
	var object map[string]json.RawMessage
	err := json.Unmarshal([]byte(text), &object)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return row{}, fmt.Errorf("the line is not valid JSON: %w, at byte %d", syntax, syntax.Offset)
	}
	if object == nil {
		return row{}, errors.New("the line is not a JSON object")
	}
	var parsed row
	switch format := formatOf(object[formatKey]); {
	case format > models.Format:
		return row{}, errNewerFormat
	case format >= 2: // in another system's file, a key of this name means something else
		if parsed.details, err = parseDetails(object[detailsKey]); err != nil {
			return row{}, fmt.Errorf("%s: %w", detailsKey, err)
		}
		delete(object, detailsKey)
	default:
		// Ignoring them would let the password sign in with no second step.
		if details, _ := parseDetails(object[detailsKey]); details.Count() > 0 {
			return row{}, fmt.Errorf(`%s: it holds passkeys or codes, so the line needs "format": %d`, detailsKey, models.Format)
		}
	}
	delete(object, formatKey)

	if err := r.adoptKeys(object); err != nil {
		return row{}, err
	}
	for c, place := range r.columns {
		if place == absent {
			continue
		}
		if parsed.record[c], err = scalar(object[r.keys[place]]); err != nil {
			return row{}, fmt.Errorf("%s: %w", columnNames[c], err)
		}
	}
	return parsed, nil
}

func (r *jsonlReader) adoptKeys(object map[string]json.RawMessage) error {
	keys := slices.Sorted(maps.Keys(object))
	if r.keys != nil && slices.Equal(keys, r.keys) {
		return nil
	}
	columns, err := findColumns(keys)
	if err != nil {
		return err
	}
	if r.keys == nil {
		columns.noteIgnored(keys, r.note)
	}
	r.keys, r.columns = keys, columns
	return nil
}

// formatOf is 0 for a format that is missing or no number: Roster did not write that line.
func formatOf(value json.RawMessage) float64 {
	var format json.Number
	if json.Unmarshal(value, &format) != nil {
		return 0
	}
	number, err := format.Float64()
	if err != nil {
		return 0
	}
	return number
}

func parseDetails(value json.RawMessage) (stored.Details, error) {
	if value == nil {
		return stored.Details{}, nil
	}
	if len(value) > maxDetailsBytes {
		return stored.Details{}, fmt.Errorf("longer than the limit of %d KiB", maxDetailsBytes>>10)
	}
	for tokens := jsontext.NewDecoder(bytes.NewReader(value)); tokens.StackDepth() <= maxDetailsDepth; {
		if _, err := tokens.ReadToken(); err != nil { // the end, or a fault that ParseDetails reports
			return stored.ParseDetails(string(value))
		}
	}
	return stored.Details{}, fmt.Errorf("nested deeper than the limit of %d levels", maxDetailsDepth)
}

// scalar gives a value as a CSV field would hold it. A number keeps all its digits.
func scalar(value json.RawMessage) (string, error) {
	switch value[0] {
	case '{', '[':
		return "", errors.New("the value is an object or an array, and not text")
	case '"', 'n':
		var text string
		err := json.Unmarshal(value, &text)
		return text, err
	}
	return string(value), nil
}
