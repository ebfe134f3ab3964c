package handlers

import (
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"roster/internal/accounts"
)

type signedInJSON struct {
	Token     string      `json:"token"`
	ExpiresAt time.Time   `json:"expires_at"`
	Account   accountJSON `json:"account"`
}

func (s *server) createSession(c *gin.Context) error {
	body, err := readJSON[struct {
		Login    string `json:"login"`
		Password string `json:"password"`
		Code     string `json:"code"`
	}](c)
	if err != nil {
		return err
	}
	session, err := s.Accounts.SignIn(c.Request.Context(), s.apiCaller(c), body.Login, body.Password, body.Code)
	return answerSession(c, session, err)
}

func answerSession(c *gin.Context, session accounts.SignedIn, err error) error {
	return answerJSON(c, http.StatusCreated, signedInJSON{session.Token, session.ExpiresAt.UTC(), toAccountJSON(session.Account)}, err)
}

type sessionJSON struct {
	ID        string    `json:"id"`
	Current   bool      `json:"current"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
	UserAgent string    `json:"user_agent"`
	Address   string    `json:"address"`
}

type sessionsJSON struct {
	Sessions []sessionJSON `json:"sessions"`
}

func (s *server) listSessions(c *gin.Context, session accounts.SignedIn) error {
	sessions, err := s.Accounts.Sessions(c.Request.Context(), session)
	if err != nil {
		return err
	}
	list := make([]sessionJSON, len(sessions))
	for i, one := range sessions {
		list[i] = sessionJSON{one.ID, one.Current, one.CreatedAt.UTC(), one.ExpiresAt.UTC(), one.UserAgent, one.Address}
	}
	c.JSON(http.StatusOK, sessionsJSON{list})
	return nil
}

func (s *server) deleteSession(c *gin.Context, session accounts.SignedIn) error {
	ctx, id := c.Request.Context(), c.Param("id")
	if id == "current" {
		return answerEmpty(c, http.StatusNoContent, s.Accounts.SignOut(ctx, session))
	}
	return answerEmpty(c, http.StatusNoContent, s.Accounts.EndSession(ctx, session, id))
}
