package handlers

import (
	"net/http"
	"slices"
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

// A notice is the id of a message that the page after a redirect shows once. It
// travels in a cookie, so that no link can make a page claim that something was done.
type notice string

const (
	noticeWelcome          notice = "notice.welcome"
	noticeCreated          notice = "notice.created"
	noticeSignedOut        notice = "notice.signed_out"
	noticeVerificationSent notice = "notice.verification_sent"
	noticeVerified         notice = "notice.verified"
	noticeResetSent        notice = "notice.reset_sent"
	noticePasswordChanged  notice = "notice.password_changed"
	noticeEmailPending     notice = "notice.email_pending"
	noticeProfileSaved     notice = "notice.profile_saved"
	noticeSessionEnded     notice = "notice.session_ended"
	noticeDeleted          notice = "notice.deleted"
)

var notices = []notice{
	noticeWelcome, noticeCreated, noticeSignedOut, noticeVerificationSent, noticeVerified, noticeResetSent,
	noticePasswordChanged, noticeEmailPending, noticeProfileSaved, noticeSessionEnded, noticeDeleted,
}

func (s *server) redirectWith(c *gin.Context, path string, message notice) {
	s.setCookie(c, noticeCookie, string(message), noticeLifetime)
	redirect(c, path)
}

// takeNotice returns the id of the waiting notice, or "".
func (s *server) takeNotice(c *gin.Context) string {
	id := cookieValue(c, noticeCookie)
	s.dropCookie(c, noticeCookie)
	if !slices.Contains(notices, notice(id)) {
		return ""
	}
	return id
}
