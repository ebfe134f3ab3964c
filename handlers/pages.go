package handlers

import (
	"bytes"
	"cmp"
	"errors"
	"net/http"

	"github.com/gin-gonic/gin"

	"roster/internal/accounts"
	"roster/models"
)

func (s *server) contentSecurityPolicy() string {
	formTargets := "'self'"
	// Browsers apply this to the redirect after a form too, and so to `next`.
	if s.CookieDomain != "" {
		formTargets += " " + s.CookieDomain + ":* *." + s.CookieDomain + ":*"
	}
	return "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
		"connect-src 'self'; form-action " + formTargets + "; base-uri 'none'; frame-ancestors 'none'"
}

func (s *server) pageHeaders(c *gin.Context) {
	c.Header("Cache-Control", "no-store")
	c.Header("Content-Security-Policy", s.contentSecurityPolicy())
	// Mail links hold a token, so no path is sent on. no-referrer would make a form's Origin null.
	c.Header("Referrer-Policy", "strict-origin")
	c.Header("X-Content-Type-Options", "nosniff")
}

// guardPage refuses a form from another origin, and reads any other.
func (s *server) guardPage(c *gin.Context) {
	s.pageHeaders(c)
	s.keepLanguage(c)
	if c.Request.Method != http.MethodPost {
		return
	}
	err := s.sameOrigin.Check(c.Request)
	// If a proxy shows these pages on a subdomain too, a sign-in there would give that app the host key.
	if s.leavesHost(s.allowedNext(c.GetHeader("Origin"))) {
		err = errors.New("the form was shown on a subdomain")
	}
	if err != nil {
		err = &models.Error{Code: models.CodeForbidden, Detail: "The form came from another origin.", Cause: err}
	} else {
		err = readForm(c)
	}
	if err != nil {
		s.failPage(c, err)
		c.Abort()
	}
}

func (s *server) page(handle handler) gin.HandlerFunc {
	return func(c *gin.Context) {
		if err := handle(c); err != nil {
			s.failPage(c, err)
		}
	}
}

func (s *server) cookiePage(show signedInHandler) gin.HandlerFunc {
	return s.sessionPage(s.cookieSession, show)
}

// sessionPage sends a stranger to sign in. An outage gets the error page and
// leaves the cookie alone.
func (s *server) sessionPage(find func(*gin.Context) (accounts.SignedIn, error), show signedInHandler) gin.HandlerFunc {
	return s.page(func(c *gin.Context) error {
		session, err := find(c)
		switch {
		case err == nil:
			return show(c, session)
		case !isSignedOut(err):
			return err
		case cookieValues(c, sessionCookie) == nil || errors.Is(err, errNoHostKey):
			return s.redirect(c, withNext("/signin", s.next(c)))
		}
		s.dropSession(c)
		return s.redirectWith(c, withNext("/signin", s.next(c)), warningSignedOut.naming())
	})
}

// posted returns a field of the submitted form.
func posted(c *gin.Context, field string) string {
	return c.Request.PostForm.Get(field)
}

// render writes a page, with the status that noteFailure set or else 200.
func (s *server) render(c *gin.Context, name string, v *view) error {
	v.Locale, v.locales = s.pageLocale(c), s.locales
	v.PasswordMinLength, v.Rules = s.Accounts.PasswordMinLength(), s.Accounts.Rules()
	v.PasskeyOrigin, v.OffersTOTP = s.Accounts.PasskeyOrigin(), s.Accounts.OffersTOTP()
	if v.Failure == nil && v.Notice.ID == "" {
		v.Notice = s.takeMessage(c, v.Locale)
	}
	if v.typed == nil {
		v.typed = c.Request.PostForm
	}
	page, err := v.Locale.pages[name]()
	if err != nil {
		return err
	}
	var html bytes.Buffer
	if err := page.Execute(&html, v); err != nil {
		return err
	}
	c.Header("Content-Language", v.Locale.Tag)
	c.Data(c.Writer.Status(), "text/html; charset=utf-8", html.Bytes())
	return nil
}

// refuse shows a form again, with what was typed and what to mend.
func (s *server) refuse(c *gin.Context, name string, v *view, err error) error {
	v.Failure = noteFailure(c, err)
	return s.render(c, name, v)
}

func (s *server) errorView(c *gin.Context, err error) *view {
	v := &view{Failure: noteFailure(c, err), Route: s.own(c.FullPath()), RequestID: c.Writer.Header().Get(requestIDHeader)}
	v.Next = s.next(c)
	if c.Request.Method == http.MethodGet {
		v.Path, v.Token, v.Invitation = localPath(s.own(c.Request.URL.EscapedPath())), linkToken(c), invitationToken(c)
	}
	return v
}

func (s *server) failPage(c *gin.Context, err error) {
	s.pageHeaders(c)
	if err := s.render(c, "error", s.errorView(c, err)); err != nil {
		s.failAPI(c, err)
	}
}

// maxLocationBytes leaves room for the other headers in the 4 KiB that nginx reads by default.
const maxLocationBytes = 2000

// redirect sends the browser to one of Roster's own pages.
func (s *server) redirect(c *gin.Context, path string) error { return s.leaveFor(c, s.at(path)) }

// goOn sends the browser to an allowed next, or without one to the account page.
func (s *server) goOn(c *gin.Context, next string) error {
	return s.leaveFor(c, cmp.Or(next, s.at("/account")))
}

// leaveFor sends the browser on. An address that is too long for a header goes in a page.
func (s *server) leaveFor(c *gin.Context, address string) error {
	if len(address) > maxLocationBytes {
		c.Status(http.StatusOK)
		return s.render(c, "onward", &view{Next: address})
	}
	// http.Redirect would clean the path, which must stay as localPath checked it.
	c.Header("Location", address)
	c.Status(http.StatusSeeOther)
	return nil
}

func (s *server) redirectTo(path string) gin.HandlerFunc {
	return s.page(func(c *gin.Context) error { return s.redirect(c, path) })
}

// entrance is the first page for somebody who has no account.
func (s *server) entrance() string {
	if s.Accounts.Rules().OpenToAll() {
		return "/signup"
	}
	return "/signin"
}

// showHome leaves it to the account page to check the cookie.
func (s *server) showHome(c *gin.Context) error {
	path := s.entrance()
	if cookieValues(c, sessionCookie) != nil {
		path = "/account"
	}
	return s.redirect(c, withQuery(path, c.Request.URL.RawQuery))
}
