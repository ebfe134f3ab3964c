package handlers

import (
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"

	"roster/internal/admission"
	"roster/internal/stored"
	"roster/models"
)

// newerHeader matches every name that some framework reads as X-Roster-Email or X-Roster-Two-Step.
var newerHeader = regexp.MustCompile(`(?i)^x[^a-z0-9]roster[^a-z0-9](email|two[^a-z0-9]step)$`)

var (
	errForgedHeader = &models.Error{Code: models.CodeForbidden, Detail: "Only Roster may set the headers X-Roster-Email and X-Roster-Two-Step."}
	errUnverified   = &models.Error{Code: admission.CodeUnverified, Detail: "Confirm your email address first."}
)

// authCheck tells a proxy who is signed in. It changes nothing, so it takes the
// cookie with any method and from any origin.
func (s *server) authCheck(c *gin.Context) error {
	// A proxy that was set up for release 1 would pass a client's copy on to the app.
	for name := range c.Request.Header {
		if (len(name) == len("X-Roster-Email") || len(name) == len("X-Roster-Two-Step")) && newerHeader.MatchString(name) {
			return errForgedHeader
		}
	}
	tokens := cookieValues(c, sessionCookie)
	// The guarded app may have bearer tokens of its own.
	if bearer := bearerToken(c.Request); stored.HasTokenForm(bearer) {
		tokens = []string{bearer}
	}
	session, err := s.authenticate(c, tokens...)
	if err != nil {
		return err
	}
	if s.Accounts.Rules().AwaitsConfirmation(session.Account) {
		return errUnverified
	}
	c.Header("X-Roster-User-Id", session.Account.ID)
	c.Header("X-Roster-Username", url.PathEscape(session.Account.Username))
	// Some decoders would read a plus as a space.
	c.Header("X-Roster-Email", strings.ReplaceAll(url.PathEscape(session.Account.Email), "+", "%2B"))
	c.Header("X-Roster-Email-Verified", strconv.FormatBool(session.Account.EmailVerified))
	c.Header("X-Roster-Two-Step", strconv.FormatBool(session.TwoStep))
	c.Status(http.StatusOK)
	return nil
}

// authForward is authCheck for a proxy that gives any refusal to the visitor as it is.
func (s *server) authForward(c *gin.Context) {
	err := s.authCheck(c)
	if err == nil {
		return
	}
	page := map[models.Code]string{models.CodeUnauthenticated: "/signin", admission.CodeUnverified: confirmPath}[models.CodeOf(err)]
	if page == "" {
		// Not a page: on a subdomain, its style sheet could not be loaded.
		failure := noteFailure(c, err)
		c.String(c.Writer.Status(), "%s\n", s.pageLocale(c).failureMessage(failure))
		return
	}
	next := c.GetHeader("X-Forwarded-Uri")
	if s.CookieDomain != "" {
		next = s.BaseURL.Scheme + "://" + c.GetHeader("X-Forwarded-Host") + next
	}
	// Traefik would resolve a relative address against Roster's private one.
	c.Header("Location", s.BaseURL.String()+withNext(page, s.allowedNext(next)))
	c.Status(http.StatusSeeOther)
}
