package handlers

import (
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"roster/internal/accounts"
)

const (
	sessionCookie  = "roster_session"
	languageCookie = "roster_language"
	noticeCookie   = "roster_notice"

	languageLifetime = 365 * 24 * time.Hour
	noticeLifetime   = time.Minute
)

func cookieValue(c *gin.Context, name string) string {
	cookie, err := c.Request.Cookie(name)
	if err != nil {
		return ""
	}
	return cookie.Value
}

// sessionTokens returns the first few session cookies. A browser sends one for each
// domain and path that has set it, and a stale one may come first.
func sessionTokens(c *gin.Context) (tokens []string) {
	const most = 4
	cookies := c.Request.CookiesNamed(sessionCookie)
	for _, cookie := range cookies[:min(len(cookies), most)] {
		tokens = append(tokens, cookie.Value)
	}
	return tokens
}

func (s *server) cookieSession(c *gin.Context) (accounts.SignedIn, error) {
	return s.authenticate(c, sessionTokens(c)...)
}

func (s *server) setCookie(c *gin.Context, name, value string, lifetime time.Duration) {
	http.SetCookie(c.Writer, &http.Cookie{
		Name:     name,
		Value:    value,
		Path:     "/",
		MaxAge:   int(lifetime / time.Second),
		HttpOnly: true,
		Secure:   s.BaseURL.Scheme == "https",
		SameSite: http.SameSiteLaxMode,
	})
}

func (s *server) dropCookie(c *gin.Context, name string) {
	if cookieValue(c, name) != "" {
		s.setCookie(c, name, "", -time.Second)
	}
}

func (s *server) keepSession(c *gin.Context, session accounts.SignedIn) {
	s.setCookie(c, sessionCookie, session.Token, time.Until(session.ExpiresAt))
}
