package handlers

import (
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"roster/internal/accounts"
	"roster/models"
)

type accountJSON struct {
	ID            string    `json:"id"`
	Username      string    `json:"username"`
	Email         string    `json:"email"`
	EmailVerified bool      `json:"email_verified"`
	CreatedAt     time.Time `json:"created_at"`
}

func toAccountJSON(account models.Account) accountJSON {
	return accountJSON{account.ID, account.Username, account.Email, account.EmailVerified, account.CreatedAt.UTC()}
}

const maxIdempotencyKeyBytes = 255

func checkIdempotencyKey(key string) error {
	if len(key) > maxIdempotencyKeyBytes {
		return malformed("The Idempotency-Key is longer than 255 bytes.")
	}
	return nil
}

// register is the one way to sign up with a password, for the form and the API.
func (s *server) register(c *gin.Context, caller accounts.Caller, registration accounts.Registration) (accounts.Proof, error) {
	if err := checkIdempotencyKey(registration.IdempotencyKey); err != nil {
		return accounts.Proof{}, err
	}
	return s.Accounts.Register(c.Request.Context(), caller, registration)
}

func (s *server) createAccount(c *gin.Context) error {
	body, err := readJSON[struct {
		Username string `json:"username"`
		Email    string `json:"email"`
		Password string `json:"password"`
		Invite   string `json:"invite"`
	}](c)
	if err != nil {
		return err
	}
	proof, err := s.register(c, s.apiCaller(c), accounts.Registration{
		Username:       body.Username,
		Email:          body.Email,
		Password:       body.Password,
		IdempotencyKey: c.GetHeader("Idempotency-Key"),
		Invitation:     body.Invite,
	})
	if err != nil {
		return err
	}
	c.JSON(http.StatusCreated, toAccountJSON(proof.Account()))
	return nil
}

type availabilityJSON struct {
	Username  string `json:"username"`
	Available bool   `json:"available"`
	Reason    string `json:"reason,omitempty"`
	Detail    string `json:"detail,omitempty"`
}

func (s *server) checkUsername(c *gin.Context) error {
	found, err := s.Accounts.CheckUsername(c.Request.Context(), s.caller(c.Request), c.Param("name"))
	if err != nil {
		return err
	}
	answer := availabilityJSON{Username: found.Username, Available: found.Refusal == nil}
	if found.Refusal != nil {
		answer.Reason = found.Refusal.Code()
		answer.Detail = s.locales.accepted(c.Request).fieldMessage(*found.Refusal)
	}
	c.JSON(http.StatusOK, &answer)
	return nil
}

// getMe takes a shared token too, since it tells no more than /auth/check does.
func (s *server) getMe(c *gin.Context) error {
	session, err := s.authenticate(c, bearerToken(c.Request))
	if err != nil {
		return err
	}
	answer := toAccountJSON(session.Account)
	c.JSON(http.StatusOK, &answer)
	return nil
}

func (s *server) deleteMe(c *gin.Context, session accounts.SignedIn) error {
	body, err := readConfirmation(c, session)
	if err != nil {
		return err
	}
	err = s.Accounts.DeleteAccount(c.Request.Context(), s.apiCaller(c), session, body.Password)
	return answerEmpty(c, http.StatusNoContent, err)
}

func (s *server) exportMe(c *gin.Context, session accounts.SignedIn) error {
	data, err := s.Desk.OwnData(c.Request.Context(), s.caller(c.Request), session)
	return answerJSON(c, http.StatusOK, data, err)
}

func (s *server) putUsername(c *gin.Context, session accounts.SignedIn) error {
	body, err := readJSON[struct {
		Password string `json:"password"`
		Username string `json:"username"`
	}](c)
	if err != nil {
		return err
	}
	account, err := s.Accounts.ChangeUsername(c.Request.Context(), s.apiCaller(c), session, body.Password, body.Username)
	return answerJSON(c, http.StatusOK, toAccountJSON(account), err)
}

func (s *server) putPassword(c *gin.Context, session accounts.SignedIn) error {
	body, err := readJSON[struct {
		Current string `json:"current_password"`
		New     string `json:"new_password"`
	}](c)
	if err != nil {
		return err
	}
	err = s.Accounts.ChangePassword(c.Request.Context(), s.apiCaller(c), session, body.Current, body.New)
	return answerEmpty(c, http.StatusNoContent, err)
}

func (s *server) putEmail(c *gin.Context, session accounts.SignedIn) error {
	body, err := readJSON[struct {
		Password string `json:"password"`
		Email    string `json:"email"`
	}](c)
	if err != nil {
		return err
	}
	err = s.Accounts.ChangeEmail(c.Request.Context(), s.apiCaller(c), session, body.Password, body.Email)
	return answerEmpty(c, http.StatusAccepted, err)
}

type emailJSON struct {
	Email string `json:"email"`
	// Pending is null unless a change waits for its link to be used.
	Pending *string `json:"pending"`
}

func (s *server) getEmail(c *gin.Context, session accounts.SignedIn) error {
	pending, err := s.Accounts.PendingEmail(c.Request.Context(), session)
	if err != nil {
		return err
	}
	answer := emailJSON{Email: session.Account.Email}
	if pending != "" {
		answer.Pending = &pending
	}
	c.JSON(http.StatusOK, answer)
	return nil
}

func (s *server) deletePendingEmail(c *gin.Context, session accounts.SignedIn) error {
	_, err := s.Accounts.CancelPendingEmail(c.Request.Context(), session)
	return answerEmpty(c, http.StatusNoContent, err)
}
