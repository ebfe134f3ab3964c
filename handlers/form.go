package handlers

import (
	"net/url"

	"roster/models"
)

// A form is the state of one form on a page: blank, or as it was refused.
type form struct {
	// idPrefix keeps ids unique on a page with several forms.
	idPrefix string
	values   url.Values
	// Problems is the summary above a refused form.
	Problems []formProblem
}

type formProblem struct {
	// FieldID is empty for a problem with the form as a whole.
	FieldID, Message string
}

// Form returns the form with this name. A page's only form is named "".
func (v *view) Form(name string) *form {
	f := &form{}
	if name != "" {
		f.idPrefix = name + "-"
	}
	if v.Failure == nil || v.submitted != name {
		if name == "profile" && v.Profile != nil {
			f.values = url.Values{"display_name": {v.Profile.DisplayName}, "bio": {v.Profile.Bio}, "website": {v.Profile.Website}}
		}
		return f
	}
	f.values = v.typed
	f.Problems = f.summarize(v.Failure, v.Locale)
	return f
}

func (f *form) summarize(failure *models.Error, language *locale) []formProblem {
	if len(failure.Fields) == 0 {
		return []formProblem{{Message: language.failureMessage(failure)}}
	}
	problems := make([]formProblem, len(failure.Fields))
	for i, refused := range failure.Fields {
		problems[i] = formProblem{f.idPrefix + refused.Field, language.fieldMessage(refused)}
	}
	return problems
}

type field struct {
	ID, Name, Autocomplete string
	Label, Hint            string
	Value, Error           string
}

// Field describes one input.
func (f *form) Field(name, autocomplete, label, hint string) field {
	input := field{ID: f.idPrefix + name, Name: name, Autocomplete: autocomplete, Label: label, Hint: hint, Value: f.values.Get(name)}
	for _, problem := range f.Problems {
		if problem.FieldID == input.ID {
			input.Error = problem.Message
		}
	}
	return input
}
