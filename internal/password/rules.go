package password

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"roster/models"
)

// MaxLength is the most characters that a new password may have.
const MaxLength = 256

// No MaxLength characters take more bytes than this, even decomposed.
const maxTypedBytes = 16 * MaxLength

// Check applies the rules for setting a password, and reports a breach under
// the given field name. Lengths are in characters of the NFC form.
func Check(field, password string, minLength int, username, email string) *models.FieldError {
	refuse := func(reason models.Reason, limit int) *models.FieldError {
		return &models.FieldError{Field: field, Reason: reason, Limit: limit}
	}
	switch {
	case password == "":
		return refuse(models.PasswordRequired, 0)
	case len(password) > maxTypedBytes:
		return refuse(models.PasswordTooLong, MaxLength)
	case !utf8.ValidString(password):
		return refuse(models.PasswordNotText, 0)
	}
	length := utf8.RuneCountInString(norm.NFC.String(password))
	switch {
	case length < minLength:
		return refuse(models.PasswordTooShort, minLength)
	case length > MaxLength:
		return refuse(models.PasswordTooLong, MaxLength)
	}
	folded := fold(password)
	if isPersonal(folded, username, email) {
		return refuse(models.PasswordPersonal, 0)
	}
	if reason := guessable(folded); reason != "" {
		return refuse(reason, 0)
	}
	return nil
}

// fold removes the differences of case and width, which a guesser tries first.
func fold(text string) string {
	return strings.ToLower(norm.NFKC.String(text))
}

// isPersonal reports whether, punctuation aside, the password holds nothing but
// the user's names and at most a year's worth of digits.
func isPersonal(password, username, email string) bool {
	const maxDigits = 4
	mailbox, _, _ := strings.Cut(email, "@")
	whole := lettersAndDigits(password)
	names := [3]string{email, username, mailbox}
	for i, name := range names {
		// The names may not have passed their own rules yet.
		names[i] = lettersAndDigits(fold(name[:min(len(name), maxTypedBytes)]))
	}
	// The longer goes first, as one may hold the other.
	if len(names[2]) > len(names[1]) {
		names[1], names[2] = names[2], names[1]
	}
	rest := whole
	for _, name := range names {
		rest = strings.ReplaceAll(rest, name, "")
	}
	return rest != whole && len(rest) <= maxDigits && !strings.ContainsFunc(rest, unicode.IsLetter)
}

func isFiller(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

func lettersAndDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if isFiller(r) {
			return -1
		}
		return r
	}, text)
}
