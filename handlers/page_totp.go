package handlers

import (
	"encoding/base64"
	"html/template"
	"slices"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"

	"roster/internal/accounts"
	"roster/models"
)

// setUpPath shows a new secret, and takes its first code.
const setUpPath = "/account/totp/setup"

// shownSetUp is a secret in the three forms that the page offers.
type shownSetUp struct {
	QRCode, URI template.URL
	// Text is in groups of four, which apps accept.
	Text string
}

func (s *server) submitTOTP(c *gin.Context, session accounts.SignedIn) (message, error) {
	if _, err := s.Accounts.BeginTOTP(c.Request.Context(), s.pageCaller(c), session, postedConfirmation(c)); err != nil {
		return answered, err
	}
	return answered, s.redirect(c, setUpPath)
}

func (s *server) showTOTPSetUp(c *gin.Context, session accounts.SignedIn) error {
	return s.showTOTPSetUpAfter(c, session, nil)
}

// showTOTPSetUpAfter shows the page with a refusal, which may be nil.
func (s *server) showTOTPSetUpAfter(c *gin.Context, session accounts.SignedIn, refusal error) error {
	setUp, err := s.Accounts.PendingTOTP(c.Request.Context(), session)
	if models.CodeOf(err) == models.CodeInvalidToken {
		if code := models.CodeOf(refusal); code == models.CodeUnavailable || code == models.CodeBusy {
			return refusal // codes may be on or not, and only the account page can tell
		}
		return s.leaveSetUp(c, session)
	}
	if err != nil {
		return err
	}
	picture, err := setUp.QRCode()
	if err != nil {
		return err
	}
	var groups []string
	for group := range slices.Chunk([]byte(setUp.Text()), 4) {
		groups = append(groups, string(group))
	}
	v := &view{Path: setUpPath, Account: session.Account, SetUp: shownSetUp{
		template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(picture)), template.URL(setUp.URI()), strings.Join(groups, " "),
	}}
	// The picture is in the page, so that the secret has no address of its own.
	c.Header("Content-Security-Policy", strings.Replace(s.contentSecurityPolicy(), "img-src 'self'", "img-src 'self' data:", 1))
	if refusal != nil {
		return s.refuse(c, "totp_setup", v, refusal)
	}
	return s.render(c, "totp_setup", v)
}

// leaveSetUp is for a set-up that has expired, or was confirmed before Back or a second click.
func (s *server) leaveSetUp(c *gin.Context, session accounts.SignedIn) error {
	factors, err := s.Accounts.Factors(c.Request.Context(), session)
	if err != nil {
		return err
	}
	if factors.TOTP != nil {
		return s.redirectWith(c, "/account", warningShownOnce.naming())
	}
	return s.redirectWith(c, "/account", warningSetUpEnded.naming())
}

func (s *server) submitTOTPSetUp(c *gin.Context, session accounts.SignedIn) error {
	codes, err := s.Accounts.ConfirmTOTP(c.Request.Context(), s.pageCaller(c), session, posted(c, "code"))
	switch {
	case isSignedOut(err):
		return err
	case err != nil:
		return s.showTOTPSetUpAfter(c, session, err)
	}
	return s.showRecoveryCodes(c, session, codes, noticeTOTPOn)
}

// showRecoveryCodes has no language switch, since the page cannot be fetched again.
func (s *server) showRecoveryCodes(c *gin.Context, session accounts.SignedIn, codes []string, done notice) error {
	return s.render(c, "recovery_codes", &view{Account: session.Account, RecoveryCodes: codes, Notice: done.naming()})
}

func (s *server) submitRecoveryCodes(c *gin.Context, session accounts.SignedIn) (message, error) {
	factors, err := s.Accounts.Factors(c.Request.Context(), session)
	switch {
	case err != nil:
		return answered, err
	case factors.TOTP == nil:
		return noticeTOTPOff.naming(), nil
	case posted(c, "codes_mark") != strconv.FormatInt(factors.TOTP.RecoveryAdded, 10):
		// A reload must not replace the codes that its user has just saved.
		return warningShownOnce.naming(), nil
	}
	codes, err := s.Accounts.ReplaceRecoveryCodes(c.Request.Context(), s.pageCaller(c), session, postedConfirmation(c))
	if err != nil {
		return answered, err
	}
	return answered, s.showRecoveryCodes(c, session, codes, noticeCodesReplaced)
}

func (s *server) submitTOTPOff(c *gin.Context, session accounts.SignedIn) (message, error) {
	err := s.Accounts.RemoveTOTP(c.Request.Context(), s.pageCaller(c), session, postedConfirmation(c))
	if models.CodeOf(err) == models.CodeNotFound { // it is off, as was asked
		err = nil
	}
	return noticeTOTPOff.naming(), err
}
