package models

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-playground/validator/v10"
)

// Reason says what is wrong with a field, as "<subject>.<code>". It is also the
// key of the message's translations.
type Reason string

// The reasons that other packages give. Those of the typing rules are listed
// only in messages.
const (
	UsernameReserved Reason = "username.reserved"
	UsernameTaken    Reason = "username.taken"
	EmailTaken       Reason = "email.taken"
	EmailUnchanged   Reason = "email.unchanged"
	LoginRequired    Reason = "login.required"
	PasswordRequired Reason = "password.required"
	PasswordTooShort Reason = "password.too_short"
	PasswordTooLong  Reason = "password.too_long"
	PasswordNotText  Reason = "password.invalid_characters"
	PasswordCommon   Reason = "password.common"
	PasswordPattern  Reason = "password.pattern"
	PasswordPersonal Reason = "password.personal"
	PasswordWrong    Reason = "password.wrong"
)

var messages = map[Reason]string{
	"username.required":               "Enter a username.",
	"username.too_short":              "Use at least {limit} characters for the username.",
	"username.too_long":               "Use at most {limit} characters for the username.",
	"username.invisible_characters":   "The username holds an invisible character, such as a zero-width space. Type it again without pasting.",
	"username.invalid_characters":     "Use only letters, digits and _ . - in the username.",
	"username.invalid_edge":           "Start and end the username with a letter or a digit.",
	"username.mixed_scripts":          "The username mixes scripts, such as Latin and Cyrillic. Use the letters of one script.",
	"username.mixed_direction":        "Start a right-to-left username with a letter, and use one kind of digits in it.",
	UsernameReserved:                  "That username is reserved. Choose another.",
	UsernameTaken:                     "That username is taken. Choose another.",
	"username.look_alike":             "That username looks too much like one that is taken. Choose another.",
	"email.domain_not_allowed":        "This site doesn’t accept addresses at that domain. Use another email address.",
	"email.not_invited":               "The invitation is for another email address. Use that one, or ask for a new invitation.",
	"email.required":                  "Enter an email address.",
	"email.too_long":                  "Use an email address of at most {limit} bytes.",
	"email.invisible_characters":      "The email address holds a line break or an invisible character. Type it again without pasting.",
	"email.invalid_format":            "Enter an email address like name@example.com.",
	EmailTaken:                        "That email address already has an account. Sign in, or use another address.",
	EmailUnchanged:                    "That is already your email address. Enter a new one.",
	LoginRequired:                     "Enter your username or email address.",
	PasswordRequired:                  "Enter a password.",
	PasswordTooShort:                  "Use at least {limit} characters for the password. A few unrelated words work well.",
	PasswordTooLong:                   "Use at most {limit} characters for the password.",
	PasswordNotText:                   "The password holds bytes that are not text. Type it again.",
	PasswordCommon:                    "That password is too common. Try a few unrelated words.",
	PasswordPattern:                   "That password is a simple pattern. Try a few unrelated words.",
	PasswordPersonal:                  "The password is just your username or email address. Try a few unrelated words.",
	PasswordWrong:                     "That is not your current password.",
	"display_name.too_long":           "Use at most {limit} characters for the display name.",
	"display_name.invalid_characters": "Keep the display name to one line of plain text.",
	"bio.too_long":                    "Use at most {limit} characters for the bio.",
	"bio.invalid_characters":          "Remove the control characters from the bio.",
	"website.too_long":                "Use at most {limit} characters for the website.",
	"website.invalid_format":          "Enter a web address like https://example.com.",
	"name.too_long":                   "Use at most {limit} characters for the passkey’s name.",
	"name.invalid_characters":         "Keep the passkey’s name to one line of plain text.",
	"challenge_id.expired":            "The passkey request has expired or was already used. Try again.",
	"credential.invalid":              "The passkey could not be checked. Try again, or use another one.",
	"credential.unknown":              "That passkey doesn’t belong to an account here. It may have been removed.",
	"credential.taken":                "The account already has that passkey.",
	"username.fixed":                  "Usernames can’t be changed on this site.",
	"username.too_soon":               "You changed your username too recently to change it again yet.",
	"admin.needs_factor":              "Only an account with a passkey or an authenticator app can be promoted.",
	"count.out_of_range":              "Enter a whole number from 1 to {limit}.",
	"row.invalid":                     "Give the account’s whole line from a JSON Lines export, and nothing else.",
	"row.other_account":               "That line is for an account with another id.",
	"row.username_taken":              "Another account has that username now. Rename that one, or change the name in the line.",
	"row.email_taken":                 "Another account has that email address now. Change that one’s, or the address in the line.",
	"reason.too_long":                 "Use at most {limit} characters for the reason.",
	"reason.invalid_characters":       "Keep the reason to plain text.",
	"code.required":                   "Enter the code from your authenticator app, or a recovery code.",
	"code.wrong":                      "That code is wrong or was already used. Try the next one.",

	// A subject with a suffix gives a field a second message under the same code.
	"username_accents.invalid_characters":     "Put fewer accents on each letter of the username.",
	"email_letter.invalid_format":             "The email address has a capital that only looks like a plain letter, such as İ for I. Type the address in lower case.",
	"password_current.required":               "Enter your current password.",
	"display_name_blank.invalid_characters":   "The display name has nothing that can be seen. Type a name, or clear the field.",
	"display_name_accents.invalid_characters": "Put fewer accents on each letter of the display name.",
	"bio_accents.invalid_characters":          "Put fewer accents on each letter of the bio.",
	"website_space.invalid_format":            "The web address has a space or an invisible character. Remove it, or write a space as %20.",
	"website_user.invalid_format":             "The web address has an @ before the site’s name, which hides where it leads. Start with the site’s name, as in https://example.com.",
}

// Reasons lists every reason, so that translations can be checked.
func Reasons() []Reason {
	return slices.Sorted(maps.Keys(messages))
}

// FieldError is what is wrong with one field of a form or a request.
type FieldError struct {
	// Field is named as in the JSON API.
	Field  string
	Reason Reason
	// Limit is the bound that a too_short, too_long or out_of_range value missed.
	Limit int
}

// Code is the reason without its subject, such as "too_short".
func (e FieldError) Code() string {
	_, code, _ := strings.Cut(string(e.Reason), ".")
	return code
}

// Detail says in English how to mend the field.
func (e FieldError) Detail() string {
	return strings.ReplaceAll(messages[e.Reason], "{limit}", strconv.Itoa(e.Limit))
}

// rules are the validator's tags: the code that a failure gets and, for
// Roster's own tags, the test.
var rules = map[string]struct {
	code  string
	holds func(string) bool
}{
	"required":       {code: "required"},
	"min":            {code: "too_short"},
	"max":            {code: "too_long"},
	"email":          {code: "invalid_format"},
	"http_url":       {code: "invalid_format"},
	"has_host":       {"invalid_format", hasHost},
	"unbroken":       {"invalid_format", isUnbroken},
	"visible":        {"invisible_characters", isVisible},
	"line":           {"invalid_characters", isLine},
	"paragraphs":     {"invalid_characters", isParagraphs},
	"name_alphabet":  {"invalid_characters", hasNameAlphabet},
	"name_edges":     {"invalid_edge", hasNameEdges},
	"name_script":    {"mixed_scripts", hasOneScript},
	"name_direction": {"mixed_direction", hasOneDirection},
}

var validate = newValidator()

func newValidator() *validator.Validate {
	v := validator.New()
	for tag, rule := range rules {
		if rule.holds == nil {
			continue
		}
		err := v.RegisterValidation(tag, func(f validator.FieldLevel) bool { return rule.holds(f.Field().String()) })
		if err != nil {
			panic(err)
		}
	}
	return v
}

// check returns the first of the tags that value breaks, or nil.
func check(field, value, tags string) *FieldError {
	failures, failed := errors.AsType[validator.ValidationErrors](validate.Var(value, tags))
	if !failed {
		return nil
	}
	limit, _ := strconv.Atoi(failures[0].Param()) // only min and max have one
	return refuse(field, rules[failures[0].Tag()].code, limit)
}

func refuse(field, code string, limit int) *FieldError {
	return &FieldError{Field: field, Reason: Reason(field + "." + code), Limit: limit}
}

func isVisible(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		return unicode.IsControl(r) || r >= utf8.RuneSelf && unicode.In(r,
			unicode.Cf, unicode.Zl, unicode.Zp, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
	})
}

func isUnbroken(text string) bool {
	return utf8.ValidString(text) && isVisible(text) && !strings.ContainsFunc(text, unicode.IsSpace)
}

func isLine(text string) bool {
	return isParagraphs(text) && !strings.ContainsAny(text, "\n\t\u2028\u2029")
}

func isParagraphs(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool {
		return unicode.IsControl(r) && r != '\n' && r != '\t'
	})
}
