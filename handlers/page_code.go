package handlers

import (
	"github.com/gin-gonic/gin"

	"roster/internal/accounts"
	"roster/internal/stored"
	"roster/models"
)

// codePath is the second step of a sign-in.
const codePath = "/signin/code"

// beginSecondStep uses a cookie, because a phone may reload the page while its owner is in the app.
func (s *server) beginSecondStep(c *gin.Context, proof accounts.Proof) error {
	token, err := s.Accounts.BeginSecondStep(c.Request.Context(), proof)
	if err == nil {
		s.setCookie(c, stepCookie, token, stored.ChallengeLife)
	}
	return err
}

func (s *server) codeView(c *gin.Context, account models.Account) *view {
	v := s.signInView(c)
	v.Path, v.Account = codePath, account
	return v
}

func (s *server) askForCode(c *gin.Context, proof accounts.Proof) error {
	if err := s.beginSecondStep(c, proof); err != nil {
		return err
	}
	v := s.codeView(c, proof.Account())
	if v.Draft != nil { // a redirect would lose it
		return s.render(c, "code", v)
	}
	return s.redirect(c, withNext(codePath, v.Next))
}

func (s *server) showCode(c *gin.Context) error { return s.showCodeAfter(c, nil) }

// showCodeAfter shows the page with a refusal, which may be nil.
func (s *server) showCodeAfter(c *gin.Context, refusal error) error {
	account, err := s.Accounts.PeekSecondStep(c.Request.Context(), cookieValue(c, stepCookie))
	switch {
	case isSignedOut(err): // also after Back, or a second click
		return s.unlessSignedIn(s.restartSignIn)(c)
	case err != nil:
		return err
	case refusal != nil:
		return s.refuse(c, "code", s.codeView(c, account.Account), refusal)
	}
	return s.render(c, "code", s.codeView(c, account.Account))
}

func (s *server) restartSignIn(c *gin.Context) error {
	s.dropCookie(c, stepCookie)
	if s.signInView(c).Draft != nil {
		return s.keepDraft(c, posted(c, "form"), warningStepEnded.naming())
	}
	return s.redirectWith(c, withNext("/signin", s.next(c)), warningStepEnded.naming())
}

func (s *server) submitCode(c *gin.Context) error {
	session, err := s.Accounts.FinishSecondStep(c.Request.Context(), s.pageCaller(c), cookieValue(c, stepCookie), posted(c, "code"))
	if err != nil {
		return s.showCodeAfter(c, err)
	}
	s.dropCookie(c, stepCookie)
	return s.arrive(c, session)
}
