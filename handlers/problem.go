package handlers

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/gin-gonic/gin"

	"roster/internal/accounts"
	"roster/internal/admission"
	"roster/internal/stored"
	"roster/models"
)

const (
	codeInternal models.Code = "internal"
	// codeAbandoned keeps a client that hung up from counting as an outage.
	codeAbandoned models.Code = "abandoned"
	// codeOtherAccount is for a form that was shown to another account than the session's.
	codeOtherAccount models.Code = "other_account"
)

var statuses = map[models.Code]int{
	models.CodeMalformedRequest:     http.StatusBadRequest,
	models.CodeInvalidCredentials:   http.StatusUnauthorized,
	models.CodeUnauthenticated:      http.StatusUnauthorized,
	accounts.CodeRequired:           http.StatusUnauthorized,
	accounts.CodeWrong:              http.StatusUnauthorized,
	accounts.CodePasskeyRequired:    http.StatusForbidden,
	models.CodeForbidden:            http.StatusForbidden,
	models.CodeAccountDisabled:      http.StatusForbidden,
	admission.CodeClosed:            http.StatusForbidden,
	admission.CodeUnverified:        http.StatusForbidden,
	stored.CodeInviteRequired:       http.StatusForbidden,
	models.CodeNotFound:             http.StatusNotFound,
	models.CodeMethodNotAllowed:     http.StatusMethodNotAllowed,
	models.CodeUsernameTaken:        http.StatusConflict,
	models.CodeEmailTaken:           http.StatusConflict,
	accounts.CodeLastWayIn:          http.StatusConflict,
	accounts.CodeTooManyPasskeys:    http.StatusConflict,
	codeOtherAccount:                http.StatusConflict,
	stored.CodeCursorExpired:        http.StatusGone,
	models.CodeTooLarge:             http.StatusRequestEntityTooLarge,
	models.CodeUnsupportedMediaType: http.StatusUnsupportedMediaType,
	models.CodeInvalid:              http.StatusUnprocessableEntity,
	models.CodeInvalidToken:         http.StatusUnprocessableEntity,
	models.CodeIdempotencyMismatch:  http.StatusUnprocessableEntity,
	models.CodeRateLimited:          http.StatusTooManyRequests,
	codeAbandoned:                   499, // as nginx logs it
	codeInternal:                    http.StatusInternalServerError,
	models.CodeBusy:                 http.StatusServiceUnavailable,
	models.CodeUnavailable:          http.StatusServiceUnavailable,
}

// classify hides an error that is not fit to show behind codeInternal.
func classify(err error) *models.Error {
	if known, ok := errors.AsType[*models.Error](err); ok && statuses[known.Code] != 0 {
		return known
	}
	return &models.Error{Code: codeInternal, Detail: "Something went wrong on the server.", Cause: err}
}

// logFailure keeps err for the request's log line.
func logFailure(c *gin.Context, err error) *models.Error {
	failure := classify(err)
	if errors.Is(err, context.Canceled) && c.Request.Context().Err() != nil {
		failure = &models.Error{Code: codeAbandoned, Detail: "The connection closed before the answer was ready."}
	}
	_ = c.Error(failure) // it returns its argument
	return failure
}

// noteFailure logs err, and sets the status and headers that go with it. The
// body is left to the caller.
func noteFailure(c *gin.Context, err error) *models.Error {
	failure := logFailure(c, err)
	status := statuses[failure.Code]
	c.Status(status)
	if status == http.StatusUnauthorized {
		c.Header("WWW-Authenticate", `Bearer realm="roster"`)
	}
	if failure.RetryAfter > 0 || status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		c.Header("Retry-After", strconv.Itoa(roundUp(failure.RetryAfter, time.Second)))
	}
	return failure
}

// roundUp counts the units in a wait, and never says zero.
func roundUp(wait, unit time.Duration) int {
	return max(1, int((wait+unit-1)/unit))
}

// problem is an RFC 9457 problem document.
type problem struct {
	Type   string         `json:"type"`
	Title  string         `json:"title"`
	Status int            `json:"status"`
	Code   models.Code    `json:"code"`
	Detail string         `json:"detail"`
	Errors []fieldProblem `json:"errors,omitempty"`
}

type fieldProblem struct {
	Pointer string `json:"pointer"`
	Code    string `json:"code"`
	Detail  string `json:"detail"`
}

func (s *server) failAPI(c *gin.Context, err error) {
	failure := noteFailure(c, err)
	status := statuses[failure.Code]
	document := problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Code: failure.Code, Detail: failure.Detail}
	for _, field := range failure.Fields {
		document.Errors = append(document.Errors, fieldProblem{
			Pointer: "#/" + field.Field,
			Code:    field.Code(),
			Detail:  s.locales.accepted(c.Request).fieldMessage(field),
		})
	}
	c.Header("Content-Type", "application/problem+json")
	c.JSON(status, document)
}

func malformed(detail string) error {
	return &models.Error{Code: models.CodeMalformedRequest, Detail: detail}
}
