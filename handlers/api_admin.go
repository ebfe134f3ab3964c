package handlers

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/gin-gonic/gin"

	"roster/internal/accounts"
	"roster/internal/desk"
	"roster/models"
)

func (s *server) routeAdmin(admin *gin.RouterGroup) {
	get(admin, "/accounts", s.adminAPI(s.searchAccounts))
	get(admin, "/accounts/:id", s.adminAPI(s.getAccount))
	admin.PATCH("/accounts/:id", s.adminAPI(s.patchAccount))
	admin.DELETE("/accounts/:id", s.adminAPI(s.deleting(accounts.Operator.Remove)))
	admin.DELETE("/accounts/:id/sessions", s.adminAPI(s.deleting(accounts.Operator.SignOut)))
	admin.DELETE("/accounts/:id/factors", s.adminAPI(s.deleting(accounts.Operator.ResetFactors)))
	admin.POST("/accounts/:id/reset-links", s.adminAPI(s.createResetLink))
	admin.POST("/accounts/:id/revival", s.adminAPI(s.reviveAccount))
	get(admin, "/accounts/:id/export", s.adminAPI(s.exportAccount))
	admin.POST("/invites", s.adminAPI(s.createInvite))
	get(admin, "/events", s.adminAPI(s.listEvents))
}

type (
	adminHandler func(c *gin.Context, because operatorFor) error
	// operatorFor returns the token's operator, once the body has given the reason.
	operatorFor func(reason string) accounts.Operator
)

var errNoAdminToken = &models.Error{Code: models.CodeUnauthenticated, Detail: "Send one of --admin-tokens' secrets as Authorization: Bearer."}

// adminAPI looks at no cookie and no session.
func (s *server) adminAPI(handle adminHandler) gin.HandlerFunc {
	return s.api(func(c *gin.Context) error {
		address := s.caller(c.Request).Address
		actor, known := s.AdminTokens.Actor(bearerToken(c.Request))
		if !known {
			s.Log.Info("security", "event", "admin_token.failed", "address", address.String())
			return errNoAdminToken
		}
		return handle(c, func(reason string) accounts.Operator { return s.Accounts.As(actor, address, reason) })
	})
}

func routedAccount(c *gin.Context) string { return "id:" + c.Param("id") }

// pageLimit returns 0, which the desk refuses, for what is not a number.
func pageLimit(c *gin.Context) int {
	limit, _ := strconv.Atoi(cmp.Or(c.Query("limit"), "100"))
	return limit
}

// readOptionalJSON takes no body for an empty object.
func readOptionalJSON[T any](c *gin.Context) (object T, _ error) {
	if c.Request.ContentLength == 0 {
		return object, nil
	}
	return readJSON[T](c)
}

type reasonJSON struct {
	Reason string `json:"reason"`
}

func (s *server) searchAccounts(c *gin.Context, _ operatorFor) error {
	found, err := s.Desk.Search(c.Request.Context(), desk.Query{Text: c.Query("q"), Cursor: c.Query("cursor"), Limit: pageLimit(c)})
	return answerJSON(c, http.StatusOK, found, err)
}

func (s *server) getAccount(c *gin.Context, _ operatorFor) error {
	account, err := s.Accounts.Identify(c.Request.Context(), routedAccount(c))
	return answerJSON(c, http.StatusOK, desk.Describe(account), err)
}

func (s *server) exportAccount(c *gin.Context, _ operatorFor) error {
	data, err := s.Desk.PersonalData(c.Request.Context(), routedAccount(c))
	return answerJSON(c, http.StatusOK, data, err)
}

func (s *server) patchAccount(c *gin.Context, because operatorFor) error {
	body, err := readJSON[struct {
		accounts.Change
		reasonJSON
	}](c)
	if err != nil {
		return err
	}
	if body.Change == (accounts.Change{}) { // perhaps a misspelt one
		return malformed("Send at least one of username, email, email_verified, disabled and admin.")
	}
	account, err := because(body.Reason).Change(c.Request.Context(), routedAccount(c), body.Change)
	return answerJSON(c, http.StatusOK, desk.Describe(account), err)
}

func (s *server) deleting(remove func(accounts.Operator, context.Context, string) error) adminHandler {
	return func(c *gin.Context, because operatorFor) error {
		body, err := readOptionalJSON[reasonJSON](c)
		if err != nil {
			return err
		}
		return answerEmpty(c, http.StatusNoContent, remove(because(body.Reason), c.Request.Context(), routedAccount(c)))
	}
}

func (s *server) reviveAccount(c *gin.Context, because operatorFor) error {
	body, err := readJSON[struct {
		Row string `json:"row"`
		reasonJSON
	}](c)
	if err == nil {
		err = s.Desk.Revive(c.Request.Context(), because(body.Reason), c.Param("id"), body.Row)
	}
	if err != nil {
		return err
	}
	return s.getAccount(c, because)
}

type linkJSON struct {
	Token string `json:"token,omitempty"`
	URL   string `json:"url"`
}

func (s *server) createResetLink(c *gin.Context, because operatorFor) error {
	body, err := readOptionalJSON[reasonJSON](c)
	if err != nil {
		return err
	}
	token, err := because(body.Reason).NewResetToken(c.Request.Context(), routedAccount(c))
	return answerJSON(c, http.StatusCreated, linkJSON{URL: s.Desk.ResetURL(token)}, err)
}

func (s *server) createInvite(c *gin.Context, _ operatorFor) error {
	body, err := readOptionalJSON[struct {
		Email     string `json:"email"`
		Uses      *int   `json:"uses"`
		ExpiresAt string `json:"expires_at"`
	}](c)
	if err != nil {
		return err
	}
	expires := time.Now().Add(accounts.InvitationLife)
	if body.ExpiresAt != "" && expires.UnmarshalText([]byte(body.ExpiresAt)) != nil {
		return malformed(`"expires_at" must be a time such as 2030-01-31T12:00:00Z.`)
	}
	token, err := s.Accounts.Invite(c.Request.Context(), body.Email, *cmp.Or(body.Uses, new(1)), expires)
	return answerJSON(c, http.StatusCreated, linkJSON{token, s.Desk.InvitationURL(token)}, err)
}

func (s *server) listEvents(c *gin.Context, _ operatorFor) error {
	feed, err := s.Desk.Events(c.Request.Context(), c.Query("after"), c.Query("account"), pageLimit(c))
	return answerJSON(c, http.StatusOK, feed, err)
}
