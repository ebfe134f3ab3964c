//go:build linux

package main

import (
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"

	"github.com/gin-gonic/gin"
	"gorm.io/gorm"

	"roster/internal/passkeys"
	"roster/internal/stored"
	"roster/internal/testenv/passkey"
)

// plainChallenge is in MySQL, so that the baseline too could run as several instances.
type plainChallenge struct {
	ID                     string `gorm:"primaryKey;size:32"`
	Nonce, Username, Email string
}

// routePlainPasskeys checks answers with Roster's own code. A user has one passkey, and
// the name as its handle, which spares the baseline a table and an index.
func (b baseline) routePlainPasskeys(api *gin.RouterGroup, db *gorm.DB) error {
	base, err := url.Parse(originOf(b.Listen))
	if err != nil {
		return err
	}
	site, err := passkeys.NewSite("Baseline", base, nil)
	if err != nil {
		return err
	}
	prompt := func(c *gin.Context, challenge plainChallenge, options passkeys.Options, err error) {
		challenge.ID, challenge.Nonce = rand.Text(), options.Nonce
		answer(c, http.StatusOK, passkey.Prompt{ChallengeID: challenge.ID, PublicKey: options.PublicKey}, errors.Join(err, db.Create(&challenge).Error))
	}
	take := func(c *gin.Context) (given passkey.Answer, challenge plainChallenge, err error) {
		err = errors.Join(c.ShouldBindJSON(&given), db.Take(&challenge, "id = ?", given.ChallengeID).Error)
		if err == nil && db.Delete(&challenge).RowsAffected == 0 {
			err = errors.New("the challenge has been used")
		}
		return given, challenge, err
	}

	api.POST("/accounts/passkey/options", func(c *gin.Context) {
		var request plainRequest
		var holders int64
		err := errors.Join(c.ShouldBindJSON(&request),
			db.Model(&plainUser{}).Where("username = ? OR email = ?", request.Username, request.Email).Count(&holders).Error)
		if err != nil || holders > 0 {
			answer(c, http.StatusConflict, gin.H{"code": "taken"}, err)
			return
		}
		options, err := site.AskToCreate(request.Username, request.Username, nil)
		prompt(c, plainChallenge{Username: request.Username, Email: request.Email}, options, err)
	})
	api.POST("/accounts/passkey", func(c *gin.Context) {
		given, challenge, takeErr := take(c)
		made, err := site.Created(challenge.Username, challenge.Nonce, given.Credential)
		user := plainUser{Username: challenge.Username, Email: challenge.Email, Passkey: made.PublicKey}
		if err = errors.Join(takeErr, err); err == nil {
			err = db.Create(&user).Error
		}
		if err != nil {
			answer(c, http.StatusUnprocessableEntity, gin.H{}, err)
			return
		}
		startPlainSession(c, db, user)
	})
	api.POST("/sessions/passkey/options", func(c *gin.Context) {
		options, err := site.AskToSign(nil)
		prompt(c, plainChallenge{}, options, err)
	})
	api.POST("/sessions/passkey", func(c *gin.Context) {
		given, challenge, takeErr := take(c)
		assertion, err := passkeys.ParseAssertion(given.Credential)
		var user plainUser
		if err = errors.Join(takeErr, err, db.Take(&user, "username = ?", assertion.AccountID).Error); err == nil {
			err = site.Verify(assertion, challenge.Nonce, user.Username, stored.Passkey{PublicKey: user.Passkey})
		}
		if err != nil {
			answer(c, http.StatusUnauthorized, gin.H{}, err)
			return
		}
		startPlainSession(c, db, user)
	})
	return nil
}
