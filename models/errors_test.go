package models

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestEveryNamedReasonHasAMessage(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "fields.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	named := 0
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok && fmt.Sprint(spec.Type) == "Reason" {
			named++
			if reason, _ := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value); !slices.Contains(Reasons(), Reason(reason)) {
				t.Errorf("%s has no message", spec.Names[0])
			}
		}
	}
	if named == 0 {
		t.Error("fields.go names no reasons")
	}
}

func TestMessagesAreFinishedSentences(t *testing.T) {
	for _, reason := range Reasons() {
		refusal := FieldError{Reason: reason, Limit: 123}
		detail, code := refusal.Detail(), refusal.Code()
		if code == "" || !strings.HasSuffix(detail, ".") || strings.Contains(detail, "{") {
			t.Errorf("%s: code %q, message %q", reason, code, detail)
		}
		if bounded := code == "too_short" || code == "too_long" || code == "out_of_range"; bounded != strings.Contains(detail, "123") {
			t.Errorf("%s: the limit does not fit the message %q", reason, detail)
		}
	}
}

func TestInvalidGathersOnlyFailures(t *testing.T) {
	if err := Invalid(nil, nil); err != nil {
		t.Errorf("no failures gave %v", err)
	}
	_, email := ParseEmail("ann")
	password := &FieldError{Field: "password", Reason: PasswordTooShort, Limit: 15}
	err := Invalid(nil, email, password)
	if got := fieldsOf(err); !slices.Equal(got, []FieldError{*email, *password}) {
		t.Errorf("got %v", got)
	}
	if text := err.Error(); !strings.Contains(text, email.Detail()) || !strings.Contains(text, password.Detail()) {
		t.Errorf("%q leaves a field out", text)
	}
}

func TestOutagesKeepTheirCauseOutOfTheDetail(t *testing.T) {
	cause := io.ErrUnexpectedEOF
	for _, test := range []struct {
		err           *Error
		code          Code
		mayHaveLanded bool
	}{
		{Busy(cause), CodeBusy, false},
		{Unavailable(cause), CodeUnavailable, false},
		{Unconfirmed(cause), CodeUnavailable, true},
	} {
		wrapped := fmt.Errorf("sign up: %w", test.err)
		if CodeOf(wrapped) != test.code || test.err.RetryAfter <= 0 || test.err.MayHaveLanded != test.mayHaveLanded {
			t.Errorf("got %#v", test.err)
		}
		if !errors.Is(wrapped, cause) || !strings.Contains(wrapped.Error(), cause.Error()) || strings.Contains(test.err.Detail, cause.Error()) {
			t.Errorf("the cause is lost or shown: %#v", test.err)
		}
	}
	if code := CodeOf(cause); code != "" {
		t.Errorf("a foreign error has the code %q", code)
	}
}
