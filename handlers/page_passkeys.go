package handlers

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"roster/internal/accounts"
	"roster/internal/input"
	"roster/models"
)

// passkeys.js sends a form twice. The first time it asks for a prompt, and gets JSON,
// or else the refused page. The second time it adds the browser's answer.

func wantsPrompt(c *gin.Context) bool { return posted(c, "passkey") == "prompt" }

func hasAnswer(c *gin.Context) bool { return c.Request.PostForm.Has("credential") }

func postedAnswer(c *gin.Context) accounts.Answer {
	return accounts.Answer{ChallengeID: posted(c, "challenge_id"), Credential: []byte(posted(c, "credential"))}
}

// postedPasskey names a passkey after the browser, unless its owner has typed a name.
func (s *server) postedPasskey(c *gin.Context) newPasskeyJSON {
	return newPasskeyJSON{postedAnswer(c), cmp.Or(strings.TrimSpace(posted(c, "name")), s.pageLocale(c).knownDevice(c.Request.UserAgent()))}
}

func postedConfirmation(c *gin.Context) accounts.Confirmation {
	return accounts.Confirmation{Password: posted(c, "password"), Code: posted(c, "code")}
}

func (s *server) submitAddPasskey(c *gin.Context, session accounts.SignedIn) (message, error) {
	ctx, caller, passkey := c.Request.Context(), s.pageCaller(c), s.postedPasskey(c)
	if !wantsPrompt(c) {
		_, err := s.Accounts.AddPasskey(ctx, caller, session, passkey.Answer, passkey.Name)
		return noticePasskeyAdded.naming(), err
	}
	// A name that is refused after the prompt would leave a useless passkey on the device.
	if _, refusal := input.PasskeyName(passkey.Name); refusal != nil {
		return answered, models.Invalid(refusal)
	}
	prompt, err := s.Accounts.BeginAddPasskey(ctx, caller, session, postedConfirmation(c))
	return answered, answerJSON(c, http.StatusOK, prompt, err)
}

func (s *server) submitRenamePasskey(c *gin.Context, session accounts.SignedIn) (message, error) {
	_, err := s.Accounts.RenamePasskey(c.Request.Context(), s.pageCaller(c), session, posted(c, "id"), posted(c, "name"))
	if models.CodeOf(err) == models.CodeNotFound {
		return warningNoSuchPasskey.naming(), nil
	}
	return noticePasskeyRenamed.naming(), err
}

func (s *server) submitRemovePasskey(c *gin.Context, session accounts.SignedIn) (message, error) {
	err := s.Accounts.RemovePasskey(c.Request.Context(), s.pageCaller(c), session, posted(c, "id"), postedConfirmation(c))
	switch models.CodeOf(err) {
	case models.CodeNotFound: // it is gone, as was asked
		err = nil
	case accounts.CodeLastWayIn: // the page has no such form any more, to show this in
		return warningLastWayIn.naming(), nil
	}
	return noticePasskeyRemoved.naming(), err
}

// submitReconfirm replaces the session with one that has just begun with a passkey. An
// account with no password does that before a sensitive form.
func (s *server) submitReconfirm(c *gin.Context, session accounts.SignedIn) (message, error) {
	ctx, caller := c.Request.Context(), s.pageCaller(c)
	if wantsPrompt(c) {
		prompt, err := s.Accounts.BeginPasskeyConfirmation(ctx, caller, session)
		return answered, answerJSON(c, http.StatusOK, prompt, err)
	}
	fresh, err := s.Accounts.SignInWithPasskey(ctx, caller, postedAnswer(c))
	if err != nil {
		return answered, err
	}
	s.keepSession(c, fresh)
	if err := s.Accounts.SignOut(ctx, session); err != nil {
		_ = logFailure(c, err) // it stays in the list, where its owner can end it
	}
	c.JSON(http.StatusOK, statusJSON{Status: "ok"})
	return answered, nil
}
