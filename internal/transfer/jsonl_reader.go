package transfer

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"roster/models"
)

const formatKey = "format"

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
		values, err := r.decode(text)
		if errors.Is(err, errNewerFormat) || errors.Is(err, errJSONArray) {
			return row{}, fmt.Errorf("line %d: %w", l.number, err)
		}
		return row{line: l.number, record: values, err: err}, nil
	}
}

func (r *jsonlReader) decode(text string) (record, error) {
	// encoding/json would replace such bytes without a word.
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return record{}, errNotText
	}
	if r.keys == nil && text[0] == '[' {
		return record{}, errJSONArray
	}
	var object map[string]json.RawMessage
	err := json.Unmarshal([]byte(text), &object)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return record{}, fmt.Errorf("the line is not valid JSON: %w, at byte %d", syntax, syntax.Offset)
	}
	if object == nil {
		return record{}, errors.New("the line is not a JSON object")
	}
	if isNewer(object[formatKey]) {
		return record{}, errNewerFormat
	}
	delete(object, formatKey)

	if err := r.adoptKeys(object); err != nil {
		return record{}, err
	}
	var values record
	for c, place := range r.columns {
		if place == absent {
			continue
		}
		if values[c], err = scalar(object[r.keys[place]]); err != nil {
			return record{}, fmt.Errorf("%s: %w", columnNames[c], err)
		}
	}
	return values, nil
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

// isNewer is false for a format that is missing or no number: Roster did not write that line.
func isNewer(value json.RawMessage) bool {
	var format json.Number
	if json.Unmarshal(value, &format) != nil {
		return false
	}
	number, err := format.Float64()
	return err == nil && number > models.Format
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
