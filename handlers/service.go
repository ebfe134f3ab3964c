package handlers

import (
	_ "embed"
	"net/http"
	"net/url"
	"strconv"

	"github.com/gin-gonic/gin"

	"roster/internal/stored"
)

// The routes for proxies, probes and tools.
const (
	authCheckPath = "/auth/check"
	healthPath    = "/healthz"
	readyPath     = "/readyz"
	openAPIPath   = "/openapi.json"
)

// authCheck tells a proxy who is signed in. It changes nothing, so it takes the
// cookie with any method and from any origin.
func (s *server) authCheck(c *gin.Context) error {
	tokens := sessionTokens(c)
	// The guarded app may have bearer tokens of its own.
	if bearer := bearerToken(c.Request); stored.HasTokenForm(bearer) {
		tokens = []string{bearer}
	}
	session, err := s.authenticate(c, tokens...)
	if err != nil {
		return err
	}
	c.Header("X-Roster-User-Id", session.Account.ID)
	c.Header("X-Roster-Username", url.PathEscape(session.Account.Username))
	c.Header("X-Roster-Email-Verified", strconv.FormatBool(session.Account.EmailVerified))
	c.Status(http.StatusOK)
	return nil
}

type statusJSON struct {
	Status        string `json:"status"`
	WritesRefused string `json:"writes_refused,omitempty"`
}

func (s *server) health(c *gin.Context) error {
	c.JSON(http.StatusOK, statusJSON{Status: "ok"})
	return nil
}

// ready answers 200 even if writes are refused. All instances would refuse them
// alike, and a balancer that dropped them all would stop reads too.
func (s *server) ready(c *gin.Context) error {
	refusal, err := s.Accounts.Ready(c.Request.Context())
	if err != nil {
		return err
	}
	c.JSON(http.StatusOK, statusJSON{Status: "ok", WritesRefused: refusal.Sentence()})
	return nil
}

//go:embed openapi.json
var openAPIDocument []byte

func serveOpenAPI(c *gin.Context) {
	c.Data(http.StatusOK, "application/json", openAPIDocument)
}
