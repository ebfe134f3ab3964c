package handlers

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"roster/internal/accounts"
)

type totpJSON struct {
	Enabled           bool `json:"enabled"`
	RecoveryCodesLeft int  `json:"recovery_codes_left"`
}

type totpSetUpJSON struct {
	Secret string `json:"secret"`
	URI    string `json:"uri"`
}

type recoveryCodesJSON struct {
	RecoveryCodes []string `json:"recovery_codes"`
}

func (s *server) getTOTP(c *gin.Context, session accounts.SignedIn) error {
	factors, err := s.Accounts.Factors(c.Request.Context(), session)
	var answer totpJSON
	if factors.TOTP != nil {
		answer = totpJSON{true, len(factors.TOTP.Recovery)}
	}
	return answerJSON(c, http.StatusOK, answer, err)
}

func (s *server) createTOTP(c *gin.Context, session accounts.SignedIn) error {
	given, err := readConfirmation(c, session)
	if err != nil {
		return err
	}
	setUp, err := s.Accounts.BeginTOTP(c.Request.Context(), s.apiCaller(c), session, given)
	if err != nil {
		return err
	}
	c.JSON(http.StatusCreated, totpSetUpJSON{setUp.Text(), setUp.URI()})
	return nil
}

func (s *server) confirmTOTP(c *gin.Context, session accounts.SignedIn) error {
	body, err := readJSON[struct {
		Code string `json:"code"`
	}](c)
	if err != nil {
		return err
	}
	codes, err := s.Accounts.ConfirmTOTP(c.Request.Context(), s.apiCaller(c), session, body.Code)
	return answerJSON(c, http.StatusOK, recoveryCodesJSON{codes}, err)
}

func (s *server) deleteTOTP(c *gin.Context, session accounts.SignedIn) error {
	given, err := readConfirmation(c, session)
	if err != nil {
		return err
	}
	return answerEmpty(c, http.StatusNoContent, s.Accounts.RemoveTOTP(c.Request.Context(), s.apiCaller(c), session, given))
}

func (s *server) createRecoveryCodes(c *gin.Context, session accounts.SignedIn) error {
	given, err := readConfirmation(c, session)
	if err != nil {
		return err
	}
	codes, err := s.Accounts.ReplaceRecoveryCodes(c.Request.Context(), s.apiCaller(c), session, given)
	return answerJSON(c, http.StatusOK, recoveryCodesJSON{codes}, err)
}
