package handlers

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"roster/internal/accounts"
	"roster/internal/stored"
	"roster/models"
)

// profileWait keeps a MySQL that hangs from holding up the whole account page.
const profileWait = 3 * time.Second

// accountView leaves out a part whose store is down, so that the rest still works.
// submitted names the form that was sent, if any.
func (s *server) accountView(c *gin.Context, session accounts.SignedIn, submitted string) *view {
	ctx, account := c.Request.Context(), session.Account
	v := &view{Path: "/account/profile", HasForm: true, Account: account, session: session, submitted: submitted}
	limited, cancel := context.WithTimeout(ctx, profileWait)
	defer cancel()
	found, err := s.Profiles.Load(limited, []string{account.ID})
	if err != nil {
		_ = logFailure(c, err)
	} else {
		v.Profile = new(toPublicProfile(account, found[account.ID]))
	}
	// The language switch can send only one form.
	if submitted == "email" || v.Profile == nil && submitted != "profile" {
		v.Path = "/account/email"
	}
	if v.Renaming, err = s.Accounts.Renaming(ctx, session); err != nil {
		v.Renaming, _ = accounts.Renaming{}, logFailure(c, err)
	}
	if submitted == "username" {
		v.Path, v.Renaming.Offered = "/account/username", true // the form shows why it was refused
	}
	if v.OffersDownload = s.Desk != nil; v.OffersDownload {
		v.MayUseConsole, _ = s.Accounts.MayUseConsole(ctx, session) // the same failure has just been logged
	}
	if v.Sessions, err = s.Accounts.Sessions(ctx, session); err != nil {
		_ = logFailure(c, err)
	}
	if factors, err := s.Accounts.Factors(ctx, session); err != nil {
		_ = logFailure(c, err)
	} else {
		v.Factors = &factors
	}
	s.addEmailState(c, session, v)
	return v
}

func (s *server) showAccount(c *gin.Context, session accounts.SignedIn) error {
	return s.render(c, "account", s.accountView(c, session, ""))
}

// An accountForm carries out one form of the account page, and says what it did.
type accountForm func(*gin.Context, accounts.SignedIn) (message, error)

// answered is the message of an accountForm that has written its own answer.
var answered message

func (s *server) submitAccountForm(name string, submit accountForm) signedInHandler {
	return func(c *gin.Context, session accounts.SignedIn) error {
		if isLanguageSwitch(c) {
			// The page can change its language even if the mail's cannot be saved.
			if err := s.Accounts.ChooseLanguage(c.Request.Context(), s.pageCaller(c), session); err != nil {
				_ = logFailure(c, err)
			}
			if len(changedProfileFields(c)) == 0 && posted(c, "email")+posted(c, "username") == "" {
				return s.redirect(c, "/account")
			}
			return s.render(c, "account", s.accountView(c, session, name))
		}
		done, err := submit(c, session)
		switch {
		case isSignedOut(err):
			return err
		case err != nil:
			return s.refuse(c, "account", s.accountView(c, session, name), err)
		case done == answered:
			return nil
		case done.ID == noticeDeleted:
			s.dropSession(c)
			return s.redirectWith(c, s.entrance(), done)
		}
		return s.redirectWith(c, "/account", done)
	}
}

func (s *server) submitResend(c *gin.Context, session accounts.SignedIn) (message, error) {
	sentTo, err := s.Accounts.ResendVerification(c.Request.Context(), s.pageCaller(c), session, s.storedNext(c))
	if sentTo == "" { // it was confirmed or cancelled after the page was loaded
		return nonePending(session.Account.Email), err
	}
	return noticeVerificationSent.naming(sentTo), err
}

func (s *server) submitCancelEmail(c *gin.Context, session accounts.SignedIn) (message, error) {
	email, err := s.Accounts.CancelPendingEmail(c.Request.Context(), session)
	return nonePending(email), err
}

func nonePending(email string) message {
	if stored.IsNoEmail(email) {
		return noticeStillNoEmail.naming()
	}
	return noticeNonePending.naming(email)
}

func (s *server) submitProfile(c *gin.Context, session accounts.SignedIn) (message, error) {
	return noticeProfileSaved.naming(), s.Profiles.SaveFields(c.Request.Context(), session.Account.ID, changedProfileFields(c))
}

func (s *server) submitUsername(c *gin.Context, session accounts.SignedIn) (message, error) {
	account, err := s.Accounts.ChangeUsername(c.Request.Context(), s.pageCaller(c), session, posted(c, "password"), posted(c, "username"))
	return noticeRenamed.naming(account.Username), err
}

func (s *server) download(c *gin.Context, session accounts.SignedIn) error {
	data, err := s.Desk.OwnData(c.Request.Context(), s.caller(c.Request), session)
	if err == nil {
		c.Header("Content-Disposition", data.Attachment())
		c.IndentedJSON(http.StatusOK, data)
	}
	return err
}

func (s *server) submitEmail(c *gin.Context, session accounts.SignedIn) (message, error) {
	err := s.Accounts.ChangeEmail(c.Request.Context(), s.pageCaller(c), session, posted(c, "password"), posted(c, "email"))
	return noticeEmailPending.naming(strings.TrimSpace(posted(c, "email"))), err
}

func (s *server) submitPassword(c *gin.Context, session accounts.SignedIn) (message, error) {
	ctx, caller, password := c.Request.Context(), s.pageCaller(c), posted(c, "new_password")
	// If the password has changed since the form was shown, this may be a second click.
	if mark := posted(c, "password_mark"); mark != "" && mark != accounts.PasswordMark(session.Account) {
		_, err := s.Accounts.RepeatPassword(ctx, caller, session.Account, password)
		if models.CodeOf(err) != models.CodeInvalidCredentials {
			return noticePasswordChanged.naming(), err
		}
	}
	done := noticePasswordChanged
	if session.Account.PasswordHash == "" {
		done = noticePasswordAdded
	}
	return done.naming(), s.Accounts.ChangePassword(ctx, caller, session, posted(c, "current_password"), password)
}

func (s *server) submitEndSession(c *gin.Context, session accounts.SignedIn) (message, error) {
	err := s.Accounts.EndSession(c.Request.Context(), session, posted(c, "id"))
	if models.CodeOf(err) == models.CodeNotFound { // it has ended, as was asked
		err = nil
	}
	return noticeSessionEnded.naming(), err
}

func (s *server) submitDelete(c *gin.Context, session accounts.SignedIn) (message, error) {
	return noticeDeleted.naming(), s.Accounts.DeleteAccount(c.Request.Context(), s.pageCaller(c), session, posted(c, "password"))
}
