package transfer

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// A spreadsheet runs a cell that starts with one of formulaSigns, unless an
// apostrophe comes first. One that splits at semicolons or tabs also starts cells
// inside our fields. Text that has such apostrophes already gets one more, so
// that taking one away always gives the original.
const (
	formulaSigns = "=+@＝＋－＠-"
	cellStart    = `((?:^|[;\t\n]) *)`
)

var (
	formula        = regexp.MustCompile(cellStart + `('*[` + formulaSigns + `])`)
	guardedFormula = regexp.MustCompile(cellStart + `'('*[` + formulaSigns + `])`)
)

func guardFormulas(field string) string {
	// Most fields are names, hashes and dates, and need no search.
	if first, _ := utf8.DecodeRuneInString(field); !strings.ContainsRune(formulaSigns+"' ", first) && !strings.ContainsAny(field, ";\t\n") {
		return field
	}
	return formula.ReplaceAllString(field, "$1'$2")
}

func unguardFormulas(field string) string {
	if !strings.Contains(field, "'") {
		return field
	}
	return guardedFormula.ReplaceAllString(field, "$1$2")
}
