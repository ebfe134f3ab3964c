package handlers

import (
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"roster/internal/accounts"
	"roster/internal/stored"
	"roster/models"
)

// newPasskeyJSON is the answer to a prompt that makes a passkey.
type newPasskeyJSON struct {
	accounts.Answer
	Name string `json:"name"`
}

func (s *server) createSignUpOptions(c *gin.Context) error {
	body, err := readJSON[struct {
		Username string `json:"username"`
		Email    string `json:"email"`
		Invite   string `json:"invite"`
	}](c)
	if err != nil {
		return err
	}
	typed := accounts.Registration{Username: body.Username, Email: body.Email, Invitation: body.Invite}
	prompt, err := s.Accounts.BeginPasskeySignUp(c.Request.Context(), s.caller(c.Request), typed)
	return answerJSON(c, http.StatusOK, prompt, err)
}

// registerPasskey is the one way to sign up with a passkey, for the form and the API.
func (s *server) registerPasskey(c *gin.Context, caller accounts.Caller, passkey newPasskeyJSON, key string) (accounts.Proof, error) {
	if err := checkIdempotencyKey(key); err != nil {
		return accounts.Proof{}, err
	}
	return s.Accounts.FinishPasskeySignUp(c.Request.Context(), caller, passkey.Answer, key, passkey.Name)
}

func (s *server) createPasskeyAccount(c *gin.Context) error {
	body, err := readJSON[newPasskeyJSON](c)
	if err != nil {
		return err
	}
	caller := s.apiCaller(c)
	proof, err := s.registerPasskey(c, caller, body, c.GetHeader("Idempotency-Key"))
	if err != nil {
		return err
	}
	session, err := s.Accounts.StartSession(c.Request.Context(), caller, proof)
	if models.CodeOf(err) == models.CodeUnavailable { // but the account has been made
		err = models.Unconfirmed(err)
	}
	return answerSession(c, session, err)
}

func (s *server) createSignInOptions(c *gin.Context) error {
	if _, err := readJSON[struct{}](c); err != nil && c.Request.ContentLength != 0 {
		return err
	}
	prompt, err := s.Accounts.BeginPasskeySignIn(c.Request.Context(), s.caller(c.Request))
	return answerJSON(c, http.StatusOK, prompt, err)
}

func (s *server) createPasskeySession(c *gin.Context) error {
	answer, err := readJSON[accounts.Answer](c)
	if err != nil {
		return err
	}
	session, err := s.Accounts.SignInWithPasskey(c.Request.Context(), s.caller(c.Request), answer)
	return answerSession(c, session, err)
}

type passkeyJSON struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	CreatedAt time.Time `json:"created_at"`
}

type passkeysJSON struct {
	Passkeys []passkeyJSON `json:"passkeys"`
}

func toPasskeyJSON(passkey stored.Passkey) passkeyJSON {
	return passkeyJSON{passkey.ID, passkey.Name, time.UnixMilli(passkey.Added).UTC()}
}

func (s *server) listPasskeys(c *gin.Context, session accounts.SignedIn) error {
	factors, err := s.Accounts.Factors(c.Request.Context(), session)
	list := make([]passkeyJSON, len(factors.Passkeys))
	for i, passkey := range factors.Passkeys {
		list[i] = toPasskeyJSON(passkey)
	}
	return answerJSON(c, http.StatusOK, passkeysJSON{list}, err)
}

func (s *server) createPasskeyOptions(c *gin.Context, session accounts.SignedIn) error {
	given, err := readConfirmation(c, session)
	if err != nil {
		return err
	}
	prompt, err := s.Accounts.BeginAddPasskey(c.Request.Context(), s.apiCaller(c), session, given)
	return answerJSON(c, http.StatusOK, prompt, err)
}

func (s *server) createPasskey(c *gin.Context, session accounts.SignedIn) error {
	body, err := readJSON[newPasskeyJSON](c)
	if err != nil {
		return err
	}
	passkey, err := s.Accounts.AddPasskey(c.Request.Context(), s.apiCaller(c), session, body.Answer, body.Name)
	return answerJSON(c, http.StatusCreated, toPasskeyJSON(passkey), err)
}

func (s *server) patchPasskey(c *gin.Context, session accounts.SignedIn) error {
	body, err := readJSON[struct {
		Name string `json:"name"`
	}](c)
	if err != nil {
		return err
	}
	passkey, err := s.Accounts.RenamePasskey(c.Request.Context(), s.apiCaller(c), session, c.Param("id"), body.Name)
	return answerJSON(c, http.StatusOK, toPasskeyJSON(passkey), err)
}

func (s *server) deletePasskey(c *gin.Context, session accounts.SignedIn) error {
	given, err := readConfirmation(c, session)
	if err != nil {
		return err
	}
	return answerEmpty(c, http.StatusNoContent, s.Accounts.RemovePasskey(c.Request.Context(), s.apiCaller(c), session, c.Param("id"), given))
}
