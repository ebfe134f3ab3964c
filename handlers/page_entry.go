package handlers

import (
	"cmp"
	"crypto/rand"

	"github.com/gin-gonic/gin"

	"roster/internal/accounts"
)

// unlessSignedIn sends on a visitor who has no need of a page.
func (s *server) unlessSignedIn(show handler) handler {
	return func(c *gin.Context) error {
		_, err := s.cookieSession(c)
		switch {
		case isSignedOut(err):
			return show(c)
		case err != nil:
			return err
		}
		return s.redirect(c, cmp.Or(nextPath(c), "/account"))
	}
}

// signUpView keeps the key through every refusal. An earlier attempt may have made
// the account, and only the same key makes the next one a replay.
func signUpView(c *gin.Context) *view {
	key := posted(c, "idempotency_key")
	if key == "" || len(key) > maxIdempotencyKeyBytes {
		key = rand.Text()
	}
	return &view{Path: "/signup", HasForm: true, Next: nextPath(c), IdempotencyKey: key}
}

func (s *server) showSignUp(c *gin.Context) error {
	return s.render(c, "signup", signUpView(c))
}

func (s *server) submitSignUp(c *gin.Context) error {
	proof, err := s.register(c, s.pageCaller(c), accounts.Registration{
		Username:       posted(c, "username"),
		Email:          posted(c, "email"),
		Password:       posted(c, "password"),
		IdempotencyKey: posted(c, "idempotency_key"),
	})
	if err != nil {
		return s.refuse(c, "signup", signUpView(c), err)
	}
	return s.enter(c, proof, noticeWelcome.naming(), noticeCreated.naming())
}

// enter signs in after a change that has been saved, and goes on to the next page.
// A failure is only logged, since the person can sign in by hand.
func (s *server) enter(c *gin.Context, proof accounts.Proof, signedIn, notSignedIn message) error {
	next := nextPath(c)
	session, err := s.Accounts.StartSession(c.Request.Context(), s.pageCaller(c), proof)
	if err != nil {
		_ = logFailure(c, err)
		return s.redirectWith(c, withNext("/signin", next), notSignedIn)
	}
	s.keepSession(c, session)
	if next != "" {
		return s.redirect(c, next)
	}
	return s.redirectWith(c, "/account", signedIn)
}

func signInView(c *gin.Context) *view {
	return &view{Path: "/signin", HasForm: true, Next: nextPath(c), Draft: draftOf(c, posted(c, "form"))}
}

func (s *server) showSignIn(c *gin.Context) error {
	return s.render(c, "signin", signInView(c))
}

func (s *server) submitSignIn(c *gin.Context) error {
	v := signInView(c)
	session, err := s.Accounts.SignIn(c.Request.Context(), s.pageCaller(c), posted(c, "login"), posted(c, "password"))
	if err != nil {
		return s.refuse(c, "signin", v, err)
	}
	s.keepSession(c, session)
	if v.Draft != nil {
		return s.resumeDraft(c, session)
	}
	return s.redirect(c, cmp.Or(v.Next, "/account"))
}

func signOutView(session accounts.SignedIn) *view {
	return &view{Path: "/signout", Account: session.Account}
}

func (s *server) showSignOut(c *gin.Context, session accounts.SignedIn) error {
	return s.render(c, "signout", signOutView(session))
}

// submitSignOut ends the session of every cookie, or the next one would take over.
func (s *server) submitSignOut(c *gin.Context) error {
	if session, err := s.cookieSession(c); err == nil && isForAnother(c, session) {
		v := signOutView(session)
		v.Notice = refuseOtherAccount(c, session)
		return s.render(c, "signout", v)
	}
	for _, token := range sessionTokens(c) {
		session, err := s.authenticate(c, token)
		if err == nil {
			err = s.Accounts.SignOut(c.Request.Context(), session)
		}
		if err != nil && !isSignedOut(err) {
			return err
		}
	}
	s.dropCookie(c, sessionCookie)
	return s.redirectWith(c, "/signin", noticeSignedOut.naming())
}
