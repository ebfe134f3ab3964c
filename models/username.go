package models

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/secure/bidirule"
	"golang.org/x/text/secure/precis"
	"golang.org/x/text/unicode/bidi"
	"golang.org/x/text/unicode/norm"
)

// Name is a username or an email address that has passed the typing rules.
type Name struct {
	// Typed is what the user gave, trimmed.
	Typed string
	// Key is the canonical form. Two names are one when their keys are equal.
	Key string
}

const (
	maxUsernameLength = 32
	// No 32 characters take more bytes than this, even decomposed.
	maxUsernameBytes = 512
)

// caseMapped is RFC 8265's UsernameCaseMapped but for the Bidi Rule, which
// hasOneDirection applies so that it can have a message of its own.
var caseMapped = precis.NewIdentifier(precis.FoldWidth, precis.LowerCase(), precis.Norm(norm.NFC))

var joiners = strings.NewReplacer("\u200c", "", "\u200d", "")

// ParseUsername applies the typing rules. It accepts reserved names, which bind
// only sign-up: see [Reserved].
func ParseUsername(typed string) (Name, *FieldError) {
	typed = strings.TrimSpace(typed)
	if len(typed) > maxUsernameBytes {
		return Name{}, refuse("username", "too_long", maxUsernameLength)
	}
	// A joiner changes only how letters are drawn, so it does not make another name.
	bare := joiners.Replace(typed)
	if bare != typed {
		// RFC 8265 allows one only where the script needs it, as Persian and Sinhala do.
		if _, err := caseMapped.String(typed); err != nil {
			return Name{}, refuse("username", "invisible_characters", 0)
		}
	}
	if err := check("username", bare, "required,visible"); err != nil {
		return Name{}, err
	}
	key, err := caseMapped.String(bare)
	if err != nil {
		return Name{}, refuse("username", "invalid_characters", 0)
	}
	if err := check("username", key, "name_alphabet,min=2,max=32,name_edges,name_script,name_direction"); err != nil {
		return Name{}, err
	}
	return Name{Typed: typed, Key: key}, nil
}

var reserved = []string{
	"abuse", "admin", "administrator", "hostmaster", "moderator", "no-reply", "noreply",
	"postmaster", "root", "roster", "security", "support", "system", "webmaster",
}

// Reserved reports whether a stranger could use the name to pose as the site.
func Reserved(username Name) bool {
	return slices.Contains(reserved, username.Key)
}

func isNamePunctuation(r rune) bool { return r == '_' || r == '.' || r == '-' }

// hasNameAlphabet lets a mark follow only a letter or a digit.
func hasNameAlphabet(name string) bool {
	markFits := false
	for _, r := range name {
		switch {
		case unicode.IsLetter(r) || unicode.IsDigit(r) || r == '〇': // Unicode lists the Chinese zero as neither
			markFits = true
		case isNamePunctuation(r):
			markFits = false
		case !markFits || !unicode.IsMark(r):
			return false
		}
	}
	return true
}

func hasNameEdges(name string) bool {
	return strings.TrimFunc(name, isNamePunctuation) == name
}

func hasOneDirection(name string) bool {
	return bidirule.DirectionString(name) == bidi.LeftToRight || bidirule.ValidString(name)
}

// writingSystems are the scripts that are written together.
var writingSystems = [][]*unicode.RangeTable{
	{unicode.Latin, unicode.Han, unicode.Hiragana, unicode.Katakana},
	{unicode.Latin, unicode.Han, unicode.Bopomofo},
	{unicode.Latin, unicode.Han, unicode.Hangul},
}

// hasOneScript keeps out look-alikes such as "alice" with a Cyrillic first letter.
func hasOneScript(name string) bool {
	writtenIn := func(scripts []*unicode.RangeTable) bool {
		return !strings.ContainsFunc(name, func(r rune) bool {
			return !unicode.In(r, scripts...) && !unicode.In(r, unicode.Common, unicode.Inherited)
		})
	}
	if utf8.RuneCountInString(name) == len(name) || slices.ContainsFunc(writingSystems, writtenIn) {
		return true
	}
	for _, script := range unicode.Scripts {
		if writtenIn([]*unicode.RangeTable{script}) {
			return true
		}
	}
	return false
}
