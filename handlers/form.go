package handlers

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"time"

	"roster/models"
)

// A form is the state of one form on a page: blank, or as it was refused.
type form struct {
	// idPrefix keeps ids unique on a page with several forms.
	idPrefix string
	values   url.Values
	sent     bool
	// Owner is how the form's sender has to confirm a sensitive change.
	Owner ownerCheck
	// Problems is the summary above a refused form.
	Problems []formProblem
}

type formProblem struct {
	// FieldID is empty for a problem with the form as a whole.
	FieldID, Message string
}

type ownerCheck struct {
	// ByPasskey is set for an account with no password.
	ByPasskey bool
	// NeedsCode is set if a change of a factor needs one.
	NeedsCode bool
}

// Form returns the form with this name. A page's only form is named "".
func (v *view) Form(name string) *form {
	idPrefix := ""
	if name != "" {
		idPrefix = name + "-"
	}
	values := url.Values{}
	if name == "profile" && v.Profile != nil {
		values = profileValues(*v.Profile)
	}
	return v.newForm(idPrefix, values, v.submitted == name)
}

// PasskeyForm returns one of the forms that each passkey has.
func (v *view) PasskeyForm(name string, index int) *form {
	passkey := v.Factors.Passkeys[index]
	return v.newForm(fmt.Sprintf("%s-%d-", name, index), url.Values{"name": {passkey.Name}}, v.submitted == name && v.typed.Get("id") == passkey.ID)
}

func (v *view) newForm(idPrefix string, values url.Values, sent bool) *form {
	f := &form{idPrefix: idPrefix, values: values, sent: sent}
	f.Owner = ownerCheck{v.Account.PasswordHash == "", v.Factors != nil && v.Factors.TOTP != nil && !v.session.TwoStep}
	for name, typed := range v.typed {
		// The language switch sends all forms' fields as one. Several forms have a passkey's name.
		if sent || name != "name" {
			f.values[name] = typed
		}
	}
	if sent && v.Failure != nil {
		f.Problems = f.summarize(v.Failure, v.Locale)
	}
	return f
}

// PasskeyFreshFor is how long the page's script need not ask for a passkey again, in milliseconds.
func (v *view) PasskeyFreshFor() int64 {
	const timeToSend = 30 * time.Second
	return max(0, v.session.PasskeyFreshFor()-timeToSend).Milliseconds()
}

// Value returns what a field holds.
func (f *form) Value(name string) string { return f.values.Get(name) }

// Has reports whether the form has a value for a field, even an empty one.
func (f *form) Has(name string) bool { return f.values.Has(name) }

func (f *form) summarize(failure *models.Error, language *locale) []formProblem {
	if len(failure.Fields) == 0 {
		return []formProblem{{Message: language.failureMessage(failure)}}
	}
	problems := make([]formProblem, len(failure.Fields))
	for i, refused := range failure.Fields {
		problems[i] = formProblem{f.idPrefix + refused.Field, language.fieldMessage(refused)}
		if refused.Field == "credential" || refused.Field == "challenge_id" { // no input to link to
			problems[i].FieldID = ""
		}
	}
	if failure.RetryAfter > 0 && failure.Code != models.CodeRateLimited { // that one's own message says to wait
		problems[0].Message += " " + language.waitMessage(failure.RetryAfter)
	}
	return problems
}

// Refuses reports whether the form was refused for a reason, such as "email.taken".
func (v *view) Refuses(reason models.Reason) bool {
	return v.Failure != nil && slices.ContainsFunc(v.Failure.Fields, func(field models.FieldError) bool { return field.Reason == reason })
}

type field struct {
	ID, Name, Autocomplete string
	Label, Hint            string
	Value, Error           string
	// Sent is set if the field came back with a value. A password is then to be typed again.
	Sent  bool
	Focus bool
}

// Focused returns the field with the cursor in it, unless a message above takes that first.
func (f field) Focused() field {
	f.Focus = true
	return f
}

// Or returns the field with a first value, unless something was typed.
func (f field) Or(value string) field {
	f.Value = cmp.Or(f.Value, value)
	return f
}

// Field describes one input.
func (f *form) Field(name, autocomplete, label, hint string) field {
	input := field{ID: f.idPrefix + name, Name: name, Autocomplete: autocomplete, Label: label, Hint: hint, Value: f.values.Get(name)}
	input.Sent = f.sent && input.Value != ""
	for _, problem := range f.Problems {
		if problem.FieldID == input.ID {
			input.Error = problem.Message
		}
	}
	return input
}
