package handlers

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"

	"roster/internal/accounts"
	"roster/internal/admission"
	"roster/internal/stored"
	"roster/models"
)

func invitationToken(c *gin.Context) string {
	return cmp.Or(posted(c, "invite"), pageQuery(c.Request.URL).Get("invite"))
}

func withInvitation(path, token string) string {
	switch {
	case token == "":
		return path
	case strings.Contains(path, "?"):
		return path + "&invite=" + url.QueryEscape(token)
	}
	return path + "?invite=" + url.QueryEscape(token)
}

func (s *server) terms() stored.Terms {
	return stored.Terms{TermsURL: s.Brand.TermsURL, PrivacyURL: s.Brand.PrivacyURL}
}

// termsMark travels in the sign-up form, and says which terms that form showed.
func (s *server) termsMark() string { return stored.Digest(string(stored.Encode(s.terms()))) }

// signUpView keeps the key through every refusal. An earlier attempt may have made
// the account, and only the same key makes the next one a replay.
func (s *server) signUpView(c *gin.Context) *view {
	key := posted(c, "idempotency_key")
	if key == "" || len(key) > maxIdempotencyKeyBytes {
		key = rand.Text()
	}
	return &view{Path: "/signup", HasForm: true, Next: s.next(c), IdempotencyKey: key, Invitation: invitationToken(c)}
}

func (s *server) showSignUp(c *gin.Context) error {
	v := s.signUpView(c)
	invitation, err := s.Accounts.Admit(c.Request.Context(), v.Invitation)
	switch {
	case isNotAdmitted(err):
		return s.turnAway(c, err)
	case err != nil:
		return err
	case !c.Request.PostForm.Has("email"):
		v.typed = url.Values{"email": {invitation.Email}}
	}
	return s.render(c, "signup", v)
}

func (s *server) submitSignUp(c *gin.Context) error {
	registration := accounts.Registration{
		Username:       posted(c, "username"),
		Email:          posted(c, "email"),
		Password:       posted(c, "password"),
		IdempotencyKey: posted(c, "idempotency_key"),
		Invitation:     invitationToken(c),
	}
	switch terms := posted(c, "terms"); {
	case terms == s.termsMark():
		registration.Terms = s.terms()
	case terms != "": // without it, a program sent this, and was shown nothing
		v := s.signUpView(c)
		v.Notice = warningNewTerms.naming()
		return s.render(c, "signup", v)
	}
	if s.Accounts.Rules().RequireVerified {
		registration.Next = s.storedNext(c)
	}
	var proof accounts.Proof
	var err error
	switch {
	case wantsPrompt(c):
		var prompt accounts.Prompt
		if prompt, err = s.Accounts.BeginPasskeySignUp(c.Request.Context(), s.pageCaller(c), registration); err == nil {
			c.JSON(http.StatusOK, prompt)
			return nil
		}
	case hasAnswer(c):
		proof, err = s.registerPasskey(c, s.pageCaller(c), s.postedPasskey(c), registration.IdempotencyKey)
	default:
		proof, err = s.register(c, s.pageCaller(c), registration)
	}
	switch {
	case isNotAdmitted(err):
		return s.turnAway(c, err)
	case err != nil:
		return s.refuse(c, "signup", s.signUpView(c), err)
	}
	return s.enter(c, proof, noticeWelcome.naming(), noticeCreated.naming())
}

// isNotAdmitted reports a refusal that no change to the form can cure.
func isNotAdmitted(err error) bool {
	code := models.CodeOf(err)
	return code == admission.CodeClosed || code == stored.CodeInviteRequired && classify(err).Fields == nil
}

func (s *server) turnAway(c *gin.Context, err error) error {
	return s.refuse(c, "no_signup", &view{Path: "/signup", Next: s.next(c), Invitation: invitationToken(c)}, err)
}
