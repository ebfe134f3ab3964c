package handlers

import (
	"maps"
	"net/url"
	"slices"

	"roster/models"
)

// A form is the state of one form on a page: blank, or as it was refused.
type form struct {
	// idPrefix keeps ids unique on a page with several forms.
	idPrefix string
	values   url.Values
	sent     bool
	// Problems is the summary above a refused form.
	Problems []formProblem
}

type formProblem struct {
	// FieldID is empty for a problem with the form as a whole.
	FieldID, Message string
}

// Form returns the form with this name. A page's only form is named "".
func (v *view) Form(name string) *form {
	f := &form{values: url.Values{}}
	if name != "" {
		f.idPrefix = name + "-"
	}
	if name == "profile" && v.Profile != nil {
		f.values = profileValues(*v.Profile)
	}
	// On the account page, only passwords have the same name in two forms.
	maps.Copy(f.values, v.typed)
	if f.sent = v.submitted == name; f.sent && v.Failure != nil {
		f.Problems = f.summarize(v.Failure, v.Locale)
	}
	return f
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
	}
	if failure.RetryAfter > 0 {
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
	Sent bool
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
