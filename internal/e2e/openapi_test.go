package e2e

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/gin-gonic/gin"

	"roster/internal/apptest"
)

const documentPath = "../../handlers/openapi.json"

// contract is the OpenAPI document, with its operations by "METHOD /path".
type contract struct {
	document   *openapi3.T
	operations map[string]*openapi3.Operation
	mux        *http.ServeMux // its patterns are spelt as OpenAPI's paths are
}

var documented = sync.OnceValue(func() contract {
	document, err := openapi3.NewLoader().LoadFromFile(documentPath)
	if err != nil {
		panic(err)
	}
	// Clients must allow for new members, but the tests allow none that is undocumented.
	for _, schema := range document.Components.Schemas {
		if schema.Value.Type.Is("object") {
			schema.Value.AdditionalProperties.Has = new(false)
		}
	}
	c := contract{document, map[string]*openapi3.Operation{}, http.NewServeMux()}
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			c.operations[method+" "+path] = operation
			c.mux.Handle(method+" "+path, http.NotFoundHandler())
		}
	}
	return c
})

// operation returns nil for a request that the document does not describe.
func (c contract) operation(request *http.Request) *openapi3.Operation {
	if request.URL.Path == "/auth/check" { // it answers every method alike
		return c.operations["GET /auth/check"]
	}
	_, pattern := c.mux.Handler(request)
	return c.operations[pattern]
}

// unrouted describes the answers to a request that matches no operation.
func (c contract) unrouted(method string) *openapi3.Operation {
	shared := c.document.Components.Responses
	responses := openapi3.NewResponses(openapi3.WithStatus(404, shared["NotFound"]), openapi3.WithStatus(405, shared["MethodNotAllowed"]))
	if method == "OPTIONS" {
		responses.Set("204", &openapi3.ResponseRef{Value: openapi3.NewResponse()})
	}
	return &openapi3.Operation{Responses: responses}
}

var verdicts sync.Map

// validateOnce spares a repeated message its validation, which compiles the schema each time.
func validateOnce(message string, validate func() error) error {
	verdict, _ := verdicts.LoadOrStore(message, sync.OnceValue(validate))
	return verdict.(func() error)()
}

func (c client) checkResponse(r reply) {
	operation := documented().operation(r.request)
	if operation == nil {
		operation = documented().unrouted(r.request.Method)
	}
	header := r.header.Clone()
	header.Del("Date")
	header.Del("X-Request-Id")
	err := validateOnce(fmt.Sprint(operation.OperationID, r.request.Method, r.status, header, string(r.body)), func() error {
		return openapi3filter.ValidateResponse(c.t.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: &openapi3filter.RequestValidationInput{
				Request: r.request, Route: &routers.Route{Spec: documented().document, Operation: operation},
			},
			Status: r.status, Header: r.header, Body: io.NopCloser(bytes.NewReader(r.body)),
			Options: &openapi3filter.Options{IncludeResponseStatus: true},
		})
	})
	switch {
	case err != nil:
		c.t.Errorf("%s\nwhich breaks the OpenAPI document: %v", r, err)
	case len(r.body) > 0 && len(operation.Responses.Status(r.status).Value.Content) == 0:
		c.t.Errorf("%s\nbut no body is documented", r)
	case r.header.Get("X-Request-Id") == "" || r.header.Get("Cache-Control") != "no-store" || r.header.Get("Set-Cookie") != "":
		c.t.Errorf("%s\nwant a request id, no-store and no cookie: %v", r, r.header)
	case r.status < 300:
		c.mu.Lock()
		defer c.mu.Unlock()
		c.succeeded[operation.OperationID] = true
	}
}

// checkRequest makes sure that the document allows a body that Roster accepted.
func (c client) checkRequest(r reply, body fields, encoded []byte) {
	if r.status < 200 || r.status >= 300 {
		return
	}
	operation := documented().operation(r.request)
	if operation == nil || operation.RequestBody == nil {
		c.t.Errorf("%s\nbut no request body is documented", r)
		return
	}
	r.request.Body = io.NopCloser(bytes.NewReader(encoded))
	input := &openapi3filter.RequestValidationInput{Request: r.request, Route: &routers.Route{Spec: documented().document}}
	// The document puts no bounds on a member's value, so only the names matter.
	err := validateOnce(fmt.Sprint(operation.OperationID, slices.Sorted(maps.Keys(body))), func() error {
		return openapi3filter.ValidateRequestBody(c.t.Context(), input, operation.RequestBody.Value)
	})
	if err != nil {
		c.t.Errorf("%s\nto a request that breaks the OpenAPI document: %v", r, err)
	}
}

func (c client) requireEveryOperationSucceeded() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for route, operation := range documented().operations {
		if !c.succeeded[operation.OperationID] {
			c.t.Errorf("%s is documented, but no case saw it succeed", route)
		}
	}
}

func TestOpenAPIIsValid(t *testing.T) {
	text, err := os.ReadFile(documentPath)
	must(t, err)
	document, err := openapi3.NewLoader().LoadFromData(text)
	must(t, err)
	equal(t, "version", document.OpenAPI, "3.1.0")
	must(t, document.Validate(t.Context()))
}

func (c client) routes() gin.RoutesInfo {
	handler, err := c.Handler()
	must(c.t, err)
	return handler.(*gin.Engine).Routes()
}

func TestOpenAPIHasEveryRouteButThePages(t *testing.T) {
	t.Parallel()
	handler, err := start(t, apptest.Embedded(t)).Handler()
	must(t, err)
	parameter := regexp.MustCompile(`:(\w+)`)
	for _, route := range handler.(*gin.Engine).Routes() {
		request := httptest.NewRequest(route.Method, parameter.ReplaceAllString(route.Path, "x"), nil)
		if documented().operation(request) != nil || strings.HasPrefix(route.Path, "/roster-assets/") {
			continue
		}
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, request)
		if isPage := answer.Header().Get("Content-Security-Policy") != ""; !isPage {
			t.Errorf("%s %s is missing from the OpenAPI document", route.Method, route.Path)
		}
	}
}

func TestManualHasEveryCallAndCode(t *testing.T) {
	manual, err := os.ReadFile("../../docs/api.md")
	must(t, err)
	var terms []string
	for route := range documented().operations {
		terms = append(terms, strings.Replace(route, "/api/v1", "", 1))
	}
	for _, response := range documented().document.Components.Responses {
		for _, code := range response.Value.Content.Get("application/problem+json").Schema.Value.AllOf[1].Value.Properties["code"].Value.Enum {
			terms = append(terms, code.(string))
		}
	}
	for _, term := range terms {
		if !bytes.Contains(manual, []byte("`"+term+"`")) {
			t.Errorf("docs/api.md does not mention `%s`", term)
		}
	}
}
