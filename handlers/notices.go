package handlers

import (
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"
)

// A notice is the id of a message that a page shows at its top.
type notice string

const (
	noticeWelcome          notice = "notice.welcome"
	noticeCreated          notice = "notice.created"
	noticeSignedOut        notice = "notice.signed_out"
	noticeVerificationSent notice = "notice.verification_sent"
	noticeVerified         notice = "notice.verified"
	noticeAlreadyVerified  notice = "notice.already_verified"
	noticeResetSent        notice = "notice.reset_sent"
	noticePasswordChanged  notice = "notice.password_changed"
	noticeTakenBack        notice = "notice.taken_back"
	noticeEmailPending     notice = "notice.email_pending"
	noticeNonePending      notice = "notice.none_pending"
	noticeStillNoEmail     notice = "notice.still_no_email"
	noticeProfileSaved     notice = "notice.profile_saved"
	noticeSessionEnded     notice = "notice.session_ended"
	noticeDeleted          notice = "notice.deleted"
	noticeRenamed          notice = "notice.renamed"
	noticePasswordAdded    notice = "notice.password_added"
	noticePasskeyAdded     notice = "notice.passkey_added"
	noticePasskeyRenamed   notice = "notice.passkey_renamed"
	noticePasskeyRemoved   notice = "notice.passkey_removed"
	noticeTOTPOn           notice = "notice.totp_on"
	noticeTOTPOff          notice = "notice.totp_off"
	noticeCodesReplaced    notice = "notice.codes_replaced"

	warningSignedOut     notice = "warning.signed_out"
	warningNotSent       notice = "warning.not_sent"
	warningOtherAccount  notice = "warning.other_account"
	warningSendAgain     notice = "warning.send_again"
	warningNewTerms      notice = "warning.new_terms"
	warningAddressTaken  notice = "warning.address_taken"
	warningStepEnded     notice = "warning.step_ended"
	warningSetUpEnded    notice = "warning.set_up_ended"
	warningShownOnce     notice = "warning.shown_once"
	warningLastWayIn     notice = "warning.last_way_in"
	warningNoSuchPasskey notice = "warning.no_such_passkey"
)

// A message is a notice with the names that its text mentions.
type message struct {
	ID    notice
	Names [2]string
}

func (n notice) naming(names ...string) message {
	m := message{ID: n}
	copy(m.Names[:], names)
	return m
}

// Warns reports whether the message tells of something that did not go as asked.
func (m message) Warns() bool { return strings.HasPrefix(string(m.ID), "warning.") }

func (l *locale) tell(m message) string { return l.text(string(m.ID), m.Names[:]...) }

// redirectWith makes the next page show a message once. It travels in a cookie, so
// that no link can make a page claim that something was done.
func (s *server) redirectWith(c *gin.Context, path string, m message) error {
	s.setCookie(c, noticeCookie, url.Values{"id": {string(m.ID)}, "name": m.Names[:]}.Encode(), noticeLifetime)
	return s.redirect(c, path)
}

// takeMessage returns the waiting message, which is zero if there is none.
func (s *server) takeMessage(c *gin.Context, language *locale) message {
	values, _ := url.ParseQuery(cookieValue(c, noticeCookie))
	s.dropCookie(c, noticeCookie)
	m := notice(values.Get("id")).naming(values["name"]...)
	if isNotice := m.Warns() || strings.HasPrefix(string(m.ID), "notice."); !isNotice || !language.knows(m) {
		return message{}
	}
	return m
}
