package handlers

import (
	"cmp"

	"github.com/gin-gonic/gin"

	"roster/internal/accounts"
	"roster/internal/stored"
	"roster/models"
)

// linkToken returns the token of a link from a mail. Mail scanners open links,
// so only the page's POST spends it.
func linkToken(c *gin.Context) string {
	return cmp.Or(posted(c, "token"), c.Query("token"))
}

// linkPage says why a link no longer works.
func (s *server) linkPage(handle handler) gin.HandlerFunc {
	return s.page(func(c *gin.Context) error {
		failure := handle(c)
		if !isDeadLink(failure) {
			return failure
		}
		ended, err := s.Accounts.EndedLink(c.Request.Context(), linkToken(c))
		if err != nil {
			return err
		}
		v := s.errorView(c, failure)
		v.LinkEnd = ended.End
		return s.render(c, "error", v)
	})
}

func isDeadLink(err error) bool { return models.CodeOf(err) == models.CodeInvalidToken }

func (s *server) showVerify(c *gin.Context) error {
	token := linkToken(c)
	link, err := s.Accounts.PeekVerification(c.Request.Context(), token)
	if err != nil {
		return s.unlessVerified(c, err)
	}
	return s.render(c, "verify", &view{Path: "/verify", Token: token, Email: link.Email, Account: models.Account{Username: link.Username}})
}

func (s *server) submitVerify(c *gin.Context) error {
	done, err := s.Accounts.ConfirmEmail(c.Request.Context(), s.pageCaller(c), linkToken(c))
	if err != nil {
		return s.unlessVerified(c, err)
	}
	return s.tellVerified(c, noticeVerified, done)
}

// unlessVerified returns err, unless it is that of a link whose work has been done.
func (s *server) unlessVerified(c *gin.Context, err error) error {
	if !isDeadLink(err) {
		return err
	}
	done, err := s.Accounts.EarlierVerification(c.Request.Context(), linkToken(c))
	if err != nil {
		return err
	}
	return s.tellVerified(c, noticeAlreadyVerified, done)
}

// tellVerified names the account too. This browser may be signed in as another, or not at all.
func (s *server) tellVerified(c *gin.Context, id notice, done accounts.Verification) error {
	next, told := s.allowedNext(done.Next), id.naming(done.Email, done.Username)
	switch session, err := s.cookieSession(c); {
	case isSignedOut(err):
		return s.redirectWith(c, withNext("/signin", next), told)
	case next != "" && session.Account.Username == done.Username:
		return s.goOn(c, next)
	}
	return s.redirectWith(c, "/account", told)
}

func (s *server) forgotView(c *gin.Context) *view {
	return &view{Path: "/forgot", HasForm: true, Next: s.next(c)}
}

func (s *server) showForgot(c *gin.Context) error {
	return s.render(c, "forgot", s.forgotView(c))
}

func (s *server) submitForgot(c *gin.Context) error {
	v := s.forgotView(c)
	v.Next = s.storedNext(c)
	if err := s.Accounts.RequestReset(c.Request.Context(), s.pageCaller(c), posted(c, "email"), v.Next); err != nil {
		return s.refuse(c, "forgot", v, err)
	}
	return s.redirectWith(c, withNext("/forgot", v.Next), noticeResetSent.naming())
}

func (s *server) resetView(c *gin.Context) (*view, error) {
	token := linkToken(c)
	reset, err := s.Accounts.PeekReset(c.Request.Context(), token)
	return &view{Path: "/reset", Token: token, Account: reset.Account, Next: reset.Next, Email: reset.Former.Email, RemovesFactors: reset.RemovesFactors}, err
}

func (s *server) showReset(c *gin.Context) error {
	v, err := s.resetView(c)
	if err != nil {
		return err
	}
	return s.render(c, "reset", v)
}

func (s *server) submitReset(c *gin.Context) error {
	ctx, caller, token, password := c.Request.Context(), s.pageCaller(c), linkToken(c), posted(c, "password")
	proof, err := s.Accounts.ConfirmReset(ctx, caller, token, password)
	if isDeadLink(err) { // perhaps by the first of two clicks
		proof, err = s.Accounts.RepeatReset(ctx, caller, token, password)
	}
	if err != nil {
		v, linkErr := s.resetView(c)
		if linkErr != nil {
			return err
		}
		return s.refuse(c, "reset", v, err)
	}
	done := noticePasswordChanged.naming()
	if account := proof.Account(); stored.IsNoEmail(account.Email) {
		done = warningAddressTaken.naming()
	} else if posted(c, "takes_back") != "" {
		done = noticeTakenBack.naming(account.Email)
	}
	return s.enter(c, proof, done, done)
}
