package handlers

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/gin-gonic/gin"

	"roster/internal/accounts"
	"roster/models"
)

const maxBodyBytes = 64 << 10

var errTooLarge = &models.Error{Code: models.CodeTooLarge, Detail: "The body is larger than 64 KiB."}

// readBody returns a body of the given media type. An empty one needs no type.
func readBody(c *gin.Context, mediaType string) ([]byte, error) {
	r := c.Request
	if r.ContentLength == 0 {
		return nil, nil
	}
	// With Connection: close, net/http would reset the connection under the answer,
	// unless a MaxBytesReader on its own writer has hit the limit.
	if r.ContentLength > maxBodyBytes && !r.Close {
		return nil, errTooLarge
	}
	if given, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); given != mediaType {
		return nil, &models.Error{Code: models.CodeUnsupportedMediaType, Detail: "Send the body with Content-Type: " + mediaType + "."}
	}
	writer := c.Writer.(interface{ Unwrap() http.ResponseWriter }).Unwrap()
	body, err := io.ReadAll(http.MaxBytesReader(writer, r.Body, maxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, errTooLarge
	}
	if err != nil {
		return nil, malformed("The body did not arrive whole.")
	}
	return body, nil
}

// readConfirmation needs no body from an account that has no password to send.
func readConfirmation(c *gin.Context, session accounts.SignedIn) (accounts.Confirmation, error) {
	if c.Request.ContentLength == 0 && session.Account.PasswordHash == "" {
		return accounts.Confirmation{}, nil
	}
	return readJSON[accounts.Confirmation](c)
}

var typeNames = map[reflect.Kind]string{reflect.String: "a string", reflect.Bool: "true or false", reflect.Int: "an integer"}

// readJSON decodes the body, a JSON object whose known members are strings, booleans, integers or raw JSON.
func readJSON[T any](c *gin.Context) (T, error) {
	var object T
	body, err := readBody(c, "application/json")
	if err != nil {
		return object, err
	}
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	// The decoder would replace bad bytes, and so make different passwords equal.
	if !utf8.Valid(body) {
		return object, malformed("The body is not valid UTF-8.")
	}
	if !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		return object, malformed("The body must be a JSON object.")
	}
	err = json.Unmarshal(body, &object)
	if wrongType, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		member := wrongType.Field[strings.LastIndex(wrongType.Field, ".")+1:] // without the name of an embedded struct
		return object, malformed(fmt.Sprintf("%q must be %s, not a JSON %s.", member, typeNames[wrongType.Type.Kind()], wrongType.Value))
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return object, malformed(fmt.Sprintf("The body is not valid JSON: %v, at byte %d.", syntax, syntax.Offset))
	}
	return object, err
}

// readForm fills the request's PostForm.
func readForm(c *gin.Context) error {
	body, err := readBody(c, "application/x-www-form-urlencoded")
	if err != nil {
		return err
	}
	if c.Request.PostForm, err = url.ParseQuery(string(body)); err != nil {
		return malformed("The form is not URL-encoded.")
	}
	return nil
}
