package handlers

import (
	"bytes"
	"cmp"
	"net/http"

	"github.com/gin-gonic/gin"

	"roster/internal/accounts"
	"roster/models"
)

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

func pageHeaders(c *gin.Context) {
	c.Header("Cache-Control", "no-store")
	c.Header("Content-Security-Policy", contentSecurityPolicy)
	// Mail links hold a token, so no path is sent on. no-referrer would make a form's Origin null.
	c.Header("Referrer-Policy", "strict-origin")
	c.Header("X-Content-Type-Options", "nosniff")
}

// guardPage refuses a form from another origin, and reads any other.
func (s *server) guardPage(c *gin.Context) {
	pageHeaders(c)
	if c.Request.Method != http.MethodPost {
		return
	}
	err := s.sameOrigin.Check(c.Request)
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

// cookiePage sends a stranger to sign in. An outage gets the error page and
// leaves the cookie alone.
func (s *server) cookiePage(handle signedInHandler) gin.HandlerFunc {
	return s.page(func(c *gin.Context) error {
		session, err := s.authenticate(c, cookieValue(c, sessionCookie))
		if err == nil {
			err = handle(c, session)
		}
		if models.CodeOf(err) != models.CodeUnauthenticated {
			return err
		}
		s.dropCookie(c, sessionCookie)
		redirect(c, "/signin")
		return nil
	})
}

// posted returns a field of the submitted form.
func posted(c *gin.Context, field string) string {
	return c.Request.PostForm.Get(field)
}

// pageLocale prefers the language switch, then its cookie, then Accept-Language.
func (s *server) pageLocale(c *gin.Context) *locale {
	return cmp.Or(s.switchedLocale(c), s.locales.tagged(cookieValue(c, languageCookie)), s.locales.accepted(c.Request))
}

func (s *server) switchedLocale(c *gin.Context) *locale {
	return s.locales.tagged(pageQuery(c.Request.URL).Get("lang"))
}

func (s *server) pageCaller(c *gin.Context) accounts.Caller {
	return s.callerIn(s.pageLocale(c), c.Request)
}

// render writes a page, with the status that noteFailure set or else 200.
func (s *server) render(c *gin.Context, name string, v *view) error {
	v.Locale, v.locales = s.pageLocale(c), s.locales
	v.PasswordMinLength = s.Accounts.PasswordMinLength()
	if v.Failure == nil {
		v.Notice = s.takeNotice(c)
	}
	if s.switchedLocale(c) != nil {
		s.setCookie(c, languageCookie, v.Locale.Tag, languageLifetime)
	}
	var html bytes.Buffer
	if err := v.Locale.pages[name].Execute(&html, v); err != nil {
		return err
	}
	c.Header("Content-Language", v.Locale.Tag)
	c.Data(c.Writer.Status(), "text/html; charset=utf-8", html.Bytes())
	return nil
}

// refuse shows a form again, with what was typed and what to mend.
func (s *server) refuse(c *gin.Context, name string, v *view, err error) error {
	v.Failure, v.typed = noteFailure(c, err), c.Request.PostForm
	return s.render(c, name, v)
}

func (s *server) failPage(c *gin.Context, err error) {
	pageHeaders(c)
	v := &view{Failure: noteFailure(c, err), Route: c.FullPath(), RequestID: c.Writer.Header().Get(requestIDHeader)}
	if c.Request.Method == http.MethodGet {
		v.Path = localPath(c.Request.URL.EscapedPath())
		v.Next, v.Token = nextPath(c), linkToken(c)
	}
	if err := s.render(c, "error", v); err != nil {
		s.failAPI(c, err)
	}
}

func redirect(c *gin.Context, path string) {
	// http.Redirect would clean the path, which must stay as localPath checked it.
	c.Header("Location", path)
	c.Status(http.StatusSeeOther)
}

// home is the page to start from. The account page checks the cookie.
func home(c *gin.Context) string {
	if cookieValue(c, sessionCookie) != "" {
		return "/account"
	}
	return "/signup"
}
