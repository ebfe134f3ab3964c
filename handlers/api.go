package handlers

import (
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"roster/internal/accounts"
	"roster/models"
)

// A handler writes its answer, or returns an error and writes nothing.
type (
	handler         func(*gin.Context) error
	signedInHandler func(*gin.Context, accounts.SignedIn) error
)

// Shared between answers, to spare the hot routes an allocation each.
var (
	noStore = []string{"no-store"}
	noSniff = []string{"nosniff"}
)

func (s *server) apiHeaders(c *gin.Context) {
	header := c.Writer.Header()
	header["Cache-Control"] = noStore
	header["X-Content-Type-Options"] = noSniff
	s.allowOrigin(c)
}

func (s *server) api(handle handler) gin.HandlerFunc {
	return func(c *gin.Context) {
		if err := handle(c); err != nil {
			s.failAPI(c, err)
		}
	}
}

// bearerAPI never looks at cookies, which is why the API needs no origin check.
func (s *server) bearerAPI(handle signedInHandler) gin.HandlerFunc {
	return s.api(func(c *gin.Context) error {
		session, err := s.authenticate(c, bearerToken(c.Request))
		if err != nil {
			return err
		}
		if session.IsShared() {
			return errSharedToken
		}
		return handle(c, session)
	})
}

var (
	errNoToken     = &models.Error{Code: models.CodeUnauthenticated, Detail: "Sign in, and send the token as Authorization: Bearer."}
	errSharedToken = &models.Error{Code: models.CodeUnauthenticated, Detail: "The token in a cookie that subdomains share only says who is signed in. Sign in through the API."}
)

// authenticate returns the session of the first token that has one.
func (s *server) authenticate(c *gin.Context, tokens ...string) (session accounts.SignedIn, err error) {
	err = errNoToken
	for _, token := range tokens {
		if token != "" && isSignedOut(err) {
			session, err = s.Accounts.Authenticate(c.Request.Context(), token)
		}
	}
	return session, err
}

func isSignedOut(err error) bool { return models.CodeOf(err) == models.CodeUnauthenticated }

func bearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

func (s *server) apiCaller(c *gin.Context) accounts.Caller {
	return s.callerIn(s.locales.accepted(c.Request), c.Request)
}

// answerEmpty finishes a call whose success has no body.
func answerEmpty(c *gin.Context, status int, err error) error {
	if err == nil {
		c.Status(status)
	}
	return err
}

// answerJSON finishes a call whose success has a body.
func answerJSON[Body any](c *gin.Context, status int, body Body, err error) error {
	if err == nil {
		c.JSON(status, body)
	}
	return err
}
