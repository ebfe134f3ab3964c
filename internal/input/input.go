// Package input has the rules that bind only what a user types now. Those of
// package models also bind what is stored, so they must never get stricter: an
// account has to sign in, and to import from its export, in every later release.
package input

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"

	"roster/internal/stored"
	"roster/models"
)

// Username parses the name of a new account.
func Username(typed string) (models.Name, *models.FieldError) {
	username, refusal := models.ParseUsername(typed)
	return username, cmp.Or(refusal,
		refuseIf(looksReserved(username), "username", models.UsernameReserved),
		refuseIf(stacksAccents(username.Key), "username", "username_accents.invalid_characters"))
}

func looksReserved(username models.Name) bool {
	readings := append(stored.MistakenFor(username), username.Key)
	if username.Typed != username.Key { // ADMlN, with a small L, is drawn like ADMIN
		readings = append(readings, strings.ReplaceAll(username.Key, "l", "i"))
	}
	return slices.ContainsFunc(readings, func(reading string) bool { return models.Reserved(models.Name{Key: reading}) })
}

// Email parses an address that an account is to get.
func Email(typed string) (models.Name, *models.FieldError) {
	email, refusal := models.ParseEmail(typed)
	local, _, _ := strings.Cut(email.Typed, "@")
	odd := strings.ContainsFunc(local+norm.NFC.String(local), isOddCapital)
	return email, cmp.Or(refusal,
		refuseIf(odd, "email", "email_letter.invalid_format"),
		// Whoever held an account's stand-in address could block its undo link.
		refuseIf(stored.IsNoEmail(email.Key), "email", "email.invalid_format"))
}

// isOddCapital finds a letter such as the Kelvin sign. Its lower case is "k", so it
// would claim the address of somebody who writes a plain K.
func isOddCapital(r rune) bool {
	lower := unicode.ToLower(r)
	return lower != r && unicode.ToUpper(lower) != r
}

// Profile parses the fields of a profile that a user has changed. Its error has CodeInvalid.
func Profile(typed models.Profile) (models.Profile, error) {
	profile, err := models.ParseProfile(typed)
	var refusals []*models.FieldError
	if invalid, ok := errors.AsType[*models.Error](err); ok {
		for _, field := range invalid.Fields {
			refusals = append(refusals, &field)
		}
	}
	name := strings.TrimSpace(typed.DisplayName)
	website, _ := url.Parse(strings.TrimSpace(typed.Website))
	for _, refusal := range []*models.FieldError{
		refuseIf(name != "" && IsBlank(name), "display_name", "display_name_blank.invalid_characters"),
		refuseIf(stacksAccents(name), "display_name", "display_name_accents.invalid_characters"),
		refuseIf(stacksAccents(typed.Bio), "bio", "bio_accents.invalid_characters"),
		refuseIf(website != nil && website.User != nil, "website", "website_user.invalid_format"),
	} {
		sameField := func(earlier *models.FieldError) bool { return earlier.Field == refusal.Field }
		if refusal != nil && !slices.ContainsFunc(refusals, sameField) {
			refusals = append(refusals, refusal)
		}
	}
	return profile, models.Invalid(refusals...)
}

// PasskeyName parses what a user calls a passkey. It may be "".
func PasskeyName(typed string) (string, *models.FieldError) {
	const mostCharacters = 64
	name := strings.Join(strings.Fields(typed), " ")
	if utf8.RuneCountInString(name) > mostCharacters {
		return "", &models.FieldError{Field: "name", Reason: "name.too_long", Limit: mostCharacters}
	}
	notText := !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) || stacksAccents(name)
	if IsBlank(name) {
		name = ""
	}
	return name, refuseIf(notText, "name", "name.invalid_characters")
}

// Reason parses why an operator makes a change. It may be "".
func Reason(typed string) (string, *models.FieldError) {
	const mostCharacters = 500
	reason := strings.Join(strings.Fields(typed), " ")
	if utf8.RuneCountInString(reason) > mostCharacters {
		return "", &models.FieldError{Field: "reason", Reason: "reason.too_long", Limit: mostCharacters}
	}
	return reason, refuseIf(!utf8.ValidString(reason) || strings.ContainsFunc(reason, unicode.IsControl), "reason", "reason.invalid_characters")
}

// Prefix gives the start of a name or an email the form that canonical ones have.
func Prefix(typed string) string {
	if email, refusal := models.ParseEmail(typed); refusal == nil {
		return email.Key
	}
	if name, refusal := models.ParseUsername(typed); refusal == nil {
		return name.Key
	}
	return norm.NFC.String(strings.ToLower(width.Fold.String(strings.TrimSpace(typed))))
}

// IsBlank reports whether a text draws no letter or symbol.
func IsBlank(text string) bool {
	const blankBraille = '\u2800'
	return !strings.ContainsFunc(text, func(r rune) bool {
		return unicode.In(r, unicode.L, unicode.N, unicode.P, unicode.S, unicode.Co) &&
			!unicode.Is(unicode.Other_Default_Ignorable_Code_Point, r) && r != blankBraille
	})
}

// stacksAccents finds a letter with so many marks that they draw over the next line.
func stacksAccents(text string) bool {
	const mostMarks = 5 // Burmese and Tibetan come near this
	marks := 0
	for _, r := range text {
		switch {
		case unicode.In(r, unicode.Mn, unicode.Me):
			marks++
		case !unicode.Is(unicode.Cf, r): // a joiner does not start a new letter
			marks = 0
		}
		if marks > mostMarks {
			return true
		}
	}
	return false
}

func refuseIf(broken bool, field string, reason models.Reason) *models.FieldError {
	if !broken {
		return nil
	}
	return &models.FieldError{Field: field, Reason: reason}
}
