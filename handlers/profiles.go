package handlers

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"

	"github.com/gin-gonic/gin"

	"roster/internal/accounts"
	"roster/models"
)

type publicProfile struct {
	Username    string `json:"username"`
	DisplayName string `json:"display_name"`
	Bio         string `json:"bio"`
	Website     string `json:"website"`
}

func toPublicProfile(account models.Account, profile models.Profile) publicProfile {
	return publicProfile{account.Username, profile.DisplayName, profile.Bio, profile.Website}
}

var errNoSuchAccount = &models.Error{Code: models.CodeNotFound, Detail: "There is no such account."}

func (s *server) isPublic(account models.Account) bool {
	return !account.Disabled && !s.Accounts.Rules().AwaitsConfirmation(account)
}

// findProfile reads the profile that the route names, and sets Cache-Status. A
// disabled account, or one that does not count yet, looks just like one that does not exist.
func (s *server) findProfile(c *gin.Context) (publicProfile, error) {
	account, err := s.Accounts.Find(c.Request.Context(), c.Param("name"))
	if err == nil && !s.isPublic(account) || models.CodeOf(err) == models.CodeNotFound {
		err = errNoSuchAccount
	}
	if err != nil {
		return publicProfile{}, err
	}
	profile, cacheStatus, err := s.Profiles.Get(c.Request.Context(), account.ID)
	c.Header("Cache-Status", cacheStatus)
	return toPublicProfile(account, profile), err
}

func (s *server) getProfile(c *gin.Context) error {
	profile, err := s.findProfile(c)
	if err != nil {
		return err
	}
	c.JSON(http.StatusOK, profile)
	return nil
}

func (s *server) putProfile(c *gin.Context, session accounts.SignedIn) error {
	body, err := readJSON[publicProfile](c)
	if err != nil {
		return err
	}
	typed := models.Profile{DisplayName: body.DisplayName, Bio: body.Bio, Website: body.Website}
	saved, err := s.Profiles.Save(c.Request.Context(), session.Account.ID, typed)
	if err != nil {
		return err
	}
	c.JSON(http.StatusOK, toPublicProfile(session.Account, saved))
	return nil
}

func (s *server) showProfile(c *gin.Context) error {
	profile, err := s.findProfile(c)
	if errors.Is(err, errNoSuchAccount) {
		return s.followRename(c)
	}
	if err != nil {
		return err
	}
	return s.render(c, "profile", &view{Path: profilePath(profile.Username), Profile: &profile})
}

// followRename does not redirect for good, since the name will be free one day.
func (s *server) followRename(c *gin.Context) error {
	account, err := s.Accounts.FindByFormerName(c.Request.Context(), c.Param("name"))
	if err != nil || !s.isPublic(account.Account) {
		return cmp.Or(err, error(errNoSuchAccount))
	}
	return s.redirect(c, profilePath(account.Username))
}

func profilePath(username string) string {
	return "/u/" + url.PathEscape(username)
}
