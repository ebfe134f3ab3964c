// Package transfer reads and writes the files that move accounts into and out of Roster.
package transfer

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"roster/internal/accounts"
	"roster/models"
)

// Format is a kind of file.
type Format string

// The formats, as the command line names them.
const (
	CSV       Format = "csv"
	JSONLines Format = "jsonl"
)

type column int

const (
	colUsername column = iota
	colEmail
	colPasswordHash
	colID
	colEmailVerified
	colDisabled
	colCreatedAt
	colDisplayName
	colBio
	colWebsite
	columnCount
)

var columnNames = [columnCount]string{
	"username", "email", "password_hash", "id", "email_verified", "disabled", "created_at", "display_name", "bio", "website",
}

// record is the text of one row, whatever the file's format.
type record [columnCount]string

// entry is a row that has passed the typing rules.
type entry struct {
	account models.Account
	// ownID is true if the file gave the id.
	ownID   bool
	profile models.Profile
}

var (
	errNotText = errors.New("the row holds bytes that are not Unicode text; save the file as UTF-8")
	idForm     = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	// djangoNoPassword is how Django marks a user who has none.
	djangoNoPassword = regexp.MustCompile(`^!([A-Za-z0-9]{40})?$`)
)

// parse reports all that is wrong with the row at once.
func (r record) parse(order DateOrder) (entry, error) {
	for c, text := range r {
		if !utf8.ValidString(text) {
			return entry{}, errNotText
		}
		// A copy, so that a batch does not keep whole lines in memory.
		r[c] = strings.Clone(strings.TrimSpace(text))
	}
	var problems []string
	note := func(c column, err error) {
		if err != nil {
			problems = append(problems, fmt.Sprintf("%s: %v", columnNames[c], err))
		}
	}
	noteField := func(refusal *models.FieldError) {
		if refusal != nil {
			problems = append(problems, refusal.Field+": "+strings.TrimSuffix(refusal.Detail(), "."))
		}
	}

	username, refusal := models.ParseUsername(r[colUsername])
	noteField(refusal)
	email, refusal := models.ParseEmail(r[colEmail])
	noteField(refusal)
	e := entry{account: models.NewAccount(username, email)}

	if hash := r[colPasswordHash]; !isNull(hash) && !djangoNoPassword.MatchString(hash) {
		e.account.PasswordHash = hash
		note(colPasswordHash, accounts.CheckHash(hash))
	}
	if id := r[colID]; id != "" {
		e.account.ID, e.ownID = id, true
		if !idForm.MatchString(id) {
			note(colID, fmt.Errorf("%s is not 1 to 64 of A-Z a-z 0-9 _ -", quote(id)))
		}
	}
	var err error
	e.account.EmailVerified, err = parseBool(r[colEmailVerified])
	note(colEmailVerified, err)
	e.account.Disabled, err = parseBool(r[colDisabled])
	note(colDisabled, err)
	// MySQL writes a missing date as zeros.
	if date := r[colCreatedAt]; !isNull(date) && !strings.HasPrefix(date, "0000-00-00") {
		e.account.CreatedAt, err = parseDate(date, order)
		note(colCreatedAt, err)
	}
	if typed := (models.Profile{DisplayName: r[colDisplayName], Bio: r[colBio], Website: r[colWebsite]}); typed != (models.Profile{}) {
		e.profile, err = models.ParseProfile(typed)
		if invalid, ok := errors.AsType[*models.Error](err); ok {
			for _, refusal := range invalid.Fields {
				noteField(&refusal)
			}
		}
	}

	if problems != nil {
		return entry{}, errors.New(strings.Join(problems, "; "))
	}
	return e, nil
}

// isNull recognises how SQL clients write a missing value.
func isNull(text string) bool {
	return text == "" || text == `\N` || strings.EqualFold(text, "null")
}

// parseBool knows the words of spreadsheets in several languages too.
func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "t", "yes", "y", "on", "1", "1.0", "wahr", "vrai", "verdadero", "是":
		return true, nil
	case "false", "f", "no", "n", "off", "0", "0.0", "falsch", "faux", "falso", "否":
		return false, nil
	}
	if isNull(text) {
		return false, nil
	}
	return false, fmt.Errorf("%s is neither true nor false", quote(text))
}

// quote shows a value in a message, unless it could be a hash in the wrong column.
func quote(value string) string {
	const maxShown = 40
	if len(value) > maxShown || strings.Contains(value, "$") {
		return "the value"
	}
	return strconv.Quote(value)
}

// squash makes "E-Mail", "email" and " Email " one name.
func squash(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}
