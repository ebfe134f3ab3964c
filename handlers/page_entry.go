package handlers

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"roster/internal/accounts"
	"roster/models"
)

// unlessSignedIn sends on a visitor who has no need of a page.
func (s *server) unlessSignedIn(show handler) handler {
	return func(c *gin.Context) error {
		session, err := s.cookieSession(c)
		next := s.next(c)
		switch {
		case isSignedOut(err):
			return show(c)
		case err != nil:
			return err
		case s.leavesHost(next) && !session.IsShared():
			// This session began before --cookie-domain was set, so the subdomain would send the visitor back.
			return show(c)
		case s.leavesHost(next):
			s.keepSession(c, session) // the flag may have named a narrower domain then
		}
		return s.goOn(c, next)
	}
}

// enter signs in after a change that has been saved, and goes on to the next page.
// A failure is only logged, since the person can sign in by hand.
func (s *server) enter(c *gin.Context, proof accounts.Proof, signedIn, notSignedIn message) error {
	next := s.next(c)
	session, err := s.Accounts.StartSession(c.Request.Context(), s.pageCaller(c), proof)
	if models.CodeOf(err) == accounts.CodeRequired {
		if err = s.beginSecondStep(c, proof); err == nil {
			return s.redirectWith(c, withNext(codePath, next), notSignedIn)
		}
	}
	if err != nil {
		_ = logFailure(c, err)
		return s.redirectWith(c, withNext("/signin", next), notSignedIn)
	}
	s.keepSession(c, session)
	if next != "" {
		return s.goOn(c, next)
	}
	return s.redirectWith(c, "/account", signedIn)
}

func (s *server) signInView(c *gin.Context) *view {
	return &view{Path: "/signin", HasForm: true, Next: s.next(c), Draft: draftOf(c, posted(c, "form"))}
}

func (s *server) showSignIn(c *gin.Context) error {
	return s.render(c, "signin", s.signInView(c))
}

func (s *server) submitSignIn(c *gin.Context) error {
	ctx, caller := c.Request.Context(), s.pageCaller(c)
	var err error
	switch {
	case wantsPrompt(c):
		prompt, promptErr := s.Accounts.BeginPasskeySignIn(ctx, caller)
		err = answerJSON(c, http.StatusOK, prompt, promptErr)
	case hasAnswer(c):
		var session accounts.SignedIn
		if session, err = s.Accounts.SignInWithPasskey(ctx, caller, postedAnswer(c)); err == nil {
			return s.arrive(c, session)
		}
	default:
		err = s.signInWithPassword(c, caller)
	}
	if err != nil {
		return s.refuse(c, "signin", s.signInView(c), err)
	}
	return nil
}

func (s *server) signInWithPassword(c *gin.Context, caller accounts.Caller) error {
	proof, err := s.Accounts.ProvePassword(c.Request.Context(), caller, posted(c, "login"), posted(c, "password"))
	if err != nil {
		return err
	}
	session, err := s.Accounts.StartSession(c.Request.Context(), caller, proof)
	switch {
	case models.CodeOf(err) == accounts.CodeRequired:
		return s.askForCode(c, proof)
	case err != nil:
		return err
	}
	return s.arrive(c, session)
}

// arrive ends a sign-in, at the page or the form that it was for.
func (s *server) arrive(c *gin.Context, session accounts.SignedIn) error {
	s.keepSession(c, session)
	if draftOf(c, posted(c, "form")) != nil {
		return s.resumeDraft(c, session)
	}
	return s.goOn(c, s.next(c))
}

func signOutView(session accounts.SignedIn) *view {
	return &view{Path: "/signout", Account: session.Account}
}

func (s *server) showSignOut(c *gin.Context, session accounts.SignedIn) error {
	return s.render(c, "signout", signOutView(session))
}

// submitSignOut ends the session of every cookie, or the next one would take over.
func (s *server) submitSignOut(c *gin.Context) error {
	if session, err := s.anyCookieSession(c); err == nil && isForAnother(c, session) {
		v := signOutView(session)
		v.Notice = refuseOtherAccount(c, session)
		return s.render(c, "signout", v)
	}
	for _, token := range cookieValues(c, sessionCookie) {
		session, err := s.authenticate(c, token)
		if err == nil {
			err = s.Accounts.SignOut(c.Request.Context(), session)
		}
		if err != nil && !isSignedOut(err) {
			return err
		}
	}
	s.dropSession(c)
	return s.redirectWith(c, "/signin", noticeSignedOut.naming())
}
