package handlers

import (
	"errors"
	"net/url"

	"github.com/gin-gonic/gin"

	"roster/internal/accounts"
	"roster/models"
)

// A page stays open while its session ends, or while another tab signs in as
// somebody else. So each form names the account that it was shown for.

// isForAnother is false for a form that names no account, as a program may send it.
func isForAnother(c *gin.Context, session accounts.SignedIn) bool {
	return posted(c, "account") != "" && posted(c, "account") != session.Account.ID
}

func otherAccountWarning(c *gin.Context, session accounts.SignedIn) message {
	return warningOtherAccount.naming(posted(c, "account_name"), session.Account.Username)
}

func refuseOtherAccount(c *gin.Context, session accounts.SignedIn) message {
	_ = noteFailure(c, &models.Error{Code: codeOtherAccount, Detail: "The form was for another account."})
	return otherAccountWarning(c, session)
}

// boundForm carries out a form only in a session of the account that it names.
// Otherwise it asks that account to sign in, and keeps what was typed.
func (s *server) boundForm(name string, submit signedInHandler) gin.HandlerFunc {
	attempt := func(c *gin.Context) error {
		session, err := s.cookieSession(c)
		switch {
		case err != nil:
			return err
		case isForAnother(c, session):
			return s.keepDraft(c, name, refuseOtherAccount(c, session))
		}
		return submit(c, session)
	}
	return s.page(func(c *gin.Context) error {
		err := attempt(c)
		// The first of two clicks may have changed the password under the second.
		if isSignedOut(err) {
			err = attempt(c)
		}
		if !isSignedOut(err) {
			return err
		}
		if !errors.Is(err, errNoHostKey) {
			s.dropSession(c)
		}
		if posted(c, "account") == "" {
			return s.redirect(c, "/signin")
		}
		// This too may be a second click, and then "nothing was changed" would be false.
		if deleted, err := s.Accounts.IsDeleted(c.Request.Context(), posted(c, "account")); err != nil {
			return err
		} else if deleted {
			return s.redirectWith(c, s.entrance(), noticeDeleted.naming())
		}
		_ = noteFailure(c, err)
		return s.keepDraft(c, name, warningNotSent.naming())
	})
}

// A draft is a form of the account page, without its passwords, on its way through a sign-in.
type draft struct {
	Owner string
	// Hidden travels in the sign-in form.
	Hidden url.Values
	// Texts are shown, for somebody who cannot sign in to copy.
	Texts []string
}

// draftOf returns nil unless the request is, or carries, a form of the account page.
func draftOf(c *gin.Context, form string) *draft {
	if posted(c, "account") == "" {
		return nil
	}
	d := &draft{Owner: posted(c, "account_name"), Hidden: url.Values{"form": {form}}}
	keep := func(name string) {
		if c.Request.PostForm.Has(name) {
			d.Hidden.Set(name, posted(c, name))
		}
	}
	keep("account")
	keep("account_name")
	changed := changedProfileFields(c)
	for _, field := range profileFields {
		keep(string(field))
		keep(shownPrefix + string(field))
		if changed[field] != "" {
			d.Texts = append(d.Texts, changed[field])
		}
	}
	for _, name := range []string{"email", "username"} {
		if keep(name); posted(c, name) != "" {
			d.Texts = append(d.Texts, posted(c, name))
		}
	}
	return d
}

func (s *server) keepDraft(c *gin.Context, form string, why message) error {
	v := s.signInView(c)
	v.Notice, v.Draft = why, draftOf(c, form)
	v.typed = url.Values{"login": {v.Draft.Owner}}
	return s.render(c, "signin", v)
}

// resumeDraft shows the form again after the sign-in. It carries out nothing unasked.
func (s *server) resumeDraft(c *gin.Context, session accounts.SignedIn) error {
	if isForAnother(c, session) {
		return s.redirectWith(c, "/account", otherAccountWarning(c, session))
	}
	v := s.accountView(c, session, posted(c, "form"))
	v.Notice, v.typed = warningSendAgain.naming(), draftOf(c, v.submitted).Hidden
	return s.render(c, "account", v)
}
