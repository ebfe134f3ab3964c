package models

import (
	"errors"
	"strings"
	"time"
)

// Code is the stable name of a kind of failure.
type Code string

// The codes of the JSON API.
const (
	CodeMalformedRequest     Code = "malformed_request"
	CodeInvalidCredentials   Code = "invalid_credentials"
	CodeUnauthenticated      Code = "unauthenticated"
	CodeForbidden            Code = "forbidden"
	CodeAccountDisabled      Code = "account_disabled"
	CodeNotFound             Code = "not_found"
	CodeMethodNotAllowed     Code = "method_not_allowed"
	CodeUsernameTaken        Code = "username_taken"
	CodeEmailTaken           Code = "email_taken"
	CodeTooLarge             Code = "too_large"
	CodeUnsupportedMediaType Code = "unsupported_media_type"
	CodeInvalid              Code = "invalid"
	CodeInvalidToken         Code = "invalid_token"
	CodeIdempotencyMismatch  Code = "idempotency_mismatch"
	CodeRateLimited          Code = "rate_limited"
	CodeBusy                 Code = "busy"
	CodeUnavailable          Code = "unavailable"
)

// Error is a failure that a caller may be told about.
type Error struct {
	Code Code
	// Detail is an English sentence that is fit to show.
	Detail string
	Fields []FieldError
	// RetryAfter is set for CodeRateLimited, CodeBusy and CodeUnavailable, and
	// for a wrong password that starts a delay.
	RetryAfter time.Duration
	// MayHaveLanded marks a write whose outcome is unknown.
	MayHaveLanded bool
	// Cause is for the log, never for the caller.
	Cause error
}

func (e *Error) Error() string {
	parts := []string{e.Detail}
	for _, field := range e.Fields {
		if detail := field.Detail(); detail != e.Detail {
			parts = append(parts, detail)
		}
	}
	if e.Cause != nil {
		parts = append(parts, "("+e.Cause.Error()+")")
	}
	return strings.Join(parts, " ")
}

func (e *Error) Unwrap() error { return e.Cause }

// CodeOf returns the code of the [Error] in err's chain, or "" if there is none.
func CodeOf(err error) Code {
	if known, ok := errors.AsType[*Error](err); ok {
		return known.Code
	}
	return ""
}

// Invalid gathers the non-nil field errors into one CodeInvalid error. It
// returns nil if there are none.
func Invalid(fields ...*FieldError) error {
	var found []FieldError
	for _, field := range fields {
		if field != nil {
			found = append(found, *field)
		}
	}
	if found == nil {
		return nil
	}
	return &Error{Code: CodeInvalid, Detail: "Some fields are not valid.", Fields: found}
}

// Busy reports that a wait for a lock or a queue ran out.
func Busy(cause error) *Error {
	return &Error{Code: CodeBusy, Detail: "The service is busy. Try again in a moment.", RetryAfter: time.Second, Cause: cause}
}

// Unavailable reports that a store cannot answer.
func Unavailable(cause error) *Error {
	return &Error{Code: CodeUnavailable, Detail: "The service is unavailable. Try again in a moment.", RetryAfter: 2 * time.Second, Cause: cause}
}

// Unconfirmed reports a write that was sent, but not confirmed.
func Unconfirmed(cause error) *Error {
	err := Unavailable(cause)
	err.Detail = "The change could not be confirmed, and may have been saved. Try again in a moment."
	err.MayHaveLanded = true
	return err
}

// UsernameConflict reports that another account has the username.
func UsernameConflict() *Error {
	return conflict(CodeUsernameTaken, FieldError{Field: "username", Reason: UsernameTaken})
}

// EmailConflict reports that another account has the email address.
func EmailConflict() *Error {
	return conflict(CodeEmailTaken, FieldError{Field: "email", Reason: EmailTaken})
}

func conflict(code Code, field FieldError) *Error {
	return &Error{Code: code, Detail: field.Detail(), Fields: []FieldError{field}}
}
