package handlers

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"roster/internal/accounts"
	"roster/models"
)

const (
	sessionCookie = "roster_session"
	// hostCookie has the second secret of a session whose first one subdomains see.
	hostCookie = "roster_host"
	// stepCookie stands in for a right password until its code is typed.
	stepCookie     = "roster_step"
	languageCookie = "roster_language"
	noticeCookie   = "roster_notice"

	languageLifetime = 365 * 24 * time.Hour
	noticeLifetime   = time.Minute
	expired          = -time.Second
)

func cookieValue(c *gin.Context, name string) string {
	cookie, err := c.Request.Cookie(name)
	if err != nil {
		return ""
	}
	return cookie.Value
}

// cookieValues returns the first few cookies with a name. A browser sends one for each
// domain and path that has set it, and a stale one may come first.
func cookieValues(c *gin.Context, name string) (values []string) {
	const most = 4
	cookies := c.Request.CookiesNamed(name)
	for _, cookie := range cookies[:min(len(cookies), most)] {
		values = append(values, cookie.Value)
	}
	return values
}

// errNoHostKey is for a session that is live, and so keeps its cookie for the subdomains.
var errNoHostKey = &models.Error{Code: models.CodeUnauthenticated, Detail: "Sign in on this host first."}

// anyCookieSession needs no host key, and is only for signing out.
func (s *server) anyCookieSession(c *gin.Context) (accounts.SignedIn, error) {
	return s.authenticate(c, cookieValues(c, sessionCookie)...)
}

// cookieSession returns the session in which the pages may act. A shared one counts
// only with its host key, so that no subdomain's app can use the account page.
func (s *server) cookieSession(c *gin.Context) (accounts.SignedIn, error) {
	refusal := errNoToken
	for _, token := range cookieValues(c, sessionCookie) {
		session, err := s.authenticate(c, token)
		if session.IsShared() && !slices.ContainsFunc(cookieValues(c, hostCookie), session.HasHostKey) {
			refusal = errNoHostKey
		} else if !isSignedOut(err) {
			return session, err
		}
	}
	return accounts.SignedIn{}, refusal
}

func (s *server) newCookie(name, value string, lifetime time.Duration) *http.Cookie {
	return &http.Cookie{
		Name:     name,
		Value:    value,
		Path:     cmp.Or(s.at(""), "/"),
		MaxAge:   int(lifetime / time.Second),
		HttpOnly: true,
		Secure:   s.BaseURL.Scheme == "https",
		SameSite: http.SameSiteLaxMode,
	}
}

// setCookie sets one that only Roster's own pages get.
func (s *server) setCookie(c *gin.Context, name, value string, lifetime time.Duration) {
	http.SetCookie(c.Writer, s.newCookie(name, value, lifetime))
}

func (s *server) dropCookie(c *gin.Context, name string) {
	if cookieValue(c, name) != "" {
		s.setCookie(c, name, "", expired)
	}
}

// setSessionCookie sets the one that the guarded apps get too. The domain "" is this host alone.
func (s *server) setSessionCookie(c *gin.Context, domain, token string, lifetime time.Duration) {
	cookie := s.newCookie(sessionCookie, token, lifetime)
	cookie.Path, cookie.Domain = "/", domain
	http.SetCookie(c.Writer, cookie)
}

func (s *server) keepSession(c *gin.Context, session accounts.SignedIn) {
	lifetime := time.Until(session.ExpiresAt)
	s.dropNarrowerCookies(c)
	s.setSessionCookie(c, s.CookieDomain, session.Token, lifetime)
	if session.NewHostKey != "" {
		s.setCookie(c, hostCookie, session.NewHostKey, lifetime)
	}
}

func (s *server) dropSession(c *gin.Context) {
	s.dropCookie(c, hostCookie)
	s.dropNarrowerCookies(c)
	if cookieValues(c, sessionCookie) != nil {
		s.setSessionCookie(c, s.CookieDomain, "", expired)
	}
}

// dropNarrowerCookies clears the session cookies from before --cookie-domain was set
// or widened. The browser would send those first, and they may be another account's.
func (s *server) dropNarrowerCookies(c *gin.Context) {
	if s.CookieDomain == "" || cookieValues(c, sessionCookie) == nil {
		return
	}
	s.setSessionCookie(c, "", "", expired)
	for domain := s.BaseURL.Hostname(); strings.HasSuffix(domain, "."+s.CookieDomain); _, domain, _ = strings.Cut(domain, ".") {
		s.setSessionCookie(c, domain, "", expired)
	}
}
