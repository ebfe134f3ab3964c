package handlers

import (
	"context"
	"time"

	"github.com/gin-gonic/gin"

	"roster/internal/accounts"
	"roster/models"
)

// profileWait keeps a MySQL that hangs from holding up the whole account page.
const profileWait = 3 * time.Second

// accountView leaves out a part whose store is down, so that the rest still works.
func (s *server) accountView(c *gin.Context, session accounts.SignedIn) *view {
	ctx, account := c.Request.Context(), session.Account
	v := &view{Path: "/account", Account: account}
	limited, cancel := context.WithTimeout(ctx, profileWait)
	defer cancel()
	if stored, err := s.Profiles.Load(limited, []string{account.ID}); err != nil {
		_ = logFailure(c, err)
	} else {
		v.Profile = new(toPublicProfile(account, stored[account.ID]))
	}
	if sessions, err := s.Accounts.Sessions(ctx, session); err != nil {
		_ = logFailure(c, err)
	} else {
		v.Sessions = sessions
	}
	return v
}

func (s *server) showAccount(c *gin.Context, session accounts.SignedIn) error {
	return s.render(c, "account", s.accountView(c, session))
}

// An accountForm carries out one form of the account page, and says what it did.
type accountForm func(*gin.Context, accounts.SignedIn) (notice, error)

func (s *server) submitAccountForm(name string, submit accountForm) signedInHandler {
	return func(c *gin.Context, session accounts.SignedIn) error {
		done, err := submit(c, session)
		switch {
		case models.CodeOf(err) == models.CodeUnauthenticated:
			return err
		case err != nil:
			v := s.accountView(c, session)
			v.submitted = name
			return s.refuse(c, "account", v, err)
		case done == noticeDeleted:
			s.dropCookie(c, sessionCookie)
			s.redirectWith(c, "/signup", done)
		default:
			s.redirectWith(c, "/account", done)
		}
		return nil
	}
}

func (s *server) submitResend(c *gin.Context, session accounts.SignedIn) (notice, error) {
	if session.Account.EmailVerified { // since the page was loaded
		return noticeVerified, nil
	}
	return noticeVerificationSent, s.Accounts.ResendVerification(c.Request.Context(), s.pageCaller(c), session)
}

func (s *server) submitProfile(c *gin.Context, session accounts.SignedIn) (notice, error) {
	typed := models.Profile{DisplayName: posted(c, "display_name"), Bio: posted(c, "bio"), Website: posted(c, "website")}
	_, err := s.Profiles.Save(c.Request.Context(), session.Account.ID, typed)
	return noticeProfileSaved, err
}

func (s *server) submitEmail(c *gin.Context, session accounts.SignedIn) (notice, error) {
	err := s.Accounts.ChangeEmail(c.Request.Context(), s.pageCaller(c), session, posted(c, "password"), posted(c, "email"))
	return noticeEmailPending, err
}

func (s *server) submitPassword(c *gin.Context, session accounts.SignedIn) (notice, error) {
	err := s.Accounts.ChangePassword(c.Request.Context(), s.pageCaller(c), session, posted(c, "current_password"), posted(c, "new_password"))
	return noticePasswordChanged, err
}

func (s *server) submitEndSession(c *gin.Context, session accounts.SignedIn) (notice, error) {
	err := s.Accounts.EndSession(c.Request.Context(), session, posted(c, "id"))
	if models.CodeOf(err) == models.CodeNotFound { // it has ended, as was asked
		err = nil
	}
	return noticeSessionEnded, err
}

func (s *server) submitDelete(c *gin.Context, session accounts.SignedIn) (notice, error) {
	return noticeDeleted, s.Accounts.DeleteAccount(c.Request.Context(), s.pageCaller(c), session, posted(c, "password"))
}
