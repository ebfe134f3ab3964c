//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/redis/go-redis/v9"
	"gorm.io/driver/mysql"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"
)

// baseline serves one of the two things that Roster is compared with. Neither logs.
type baseline struct {
	Listen string
	Redis  string `help:"Serve the bare Gin handler: one GET."`
	MySQL  string `name:"mysql" help:"Serve Roster's calls with Gin and GORM alone."`
}

func (b baseline) Run(ctx context.Context) error {
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	router.GET("/readyz", func(*gin.Context) {})
	route := b.routeBare
	if b.MySQL != "" {
		route = b.routePlain
	}
	if err := route(ctx, router); err != nil {
		return err
	}
	server := &http.Server{Addr: b.Listen, Handler: router}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	return server.ListenAndServe()
}

func (b baseline) routeBare(ctx context.Context, router *gin.Engine) error {
	options, err := redis.ParseURL(b.Redis)
	if err != nil {
		return err
	}
	client := redis.NewClient(options)
	router.GET("/bare", func(c *gin.Context) {
		value, err := client.Get(c.Request.Context(), "bench").Result()
		answer(c, http.StatusOK, gin.H{"value": value}, err)
	})
	return client.Set(ctx, "bench", "value", 0).Err()
}

type plainUser struct {
	ID          uint      `json:"id"`
	Username    string    `json:"username" gorm:"size:32;uniqueIndex"`
	Email       string    `json:"email" gorm:"size:254;uniqueIndex"`
	DisplayName string    `json:"display_name"`
	Salt, Hash  []byte    `json:"-"`
	Passkey     []byte    `json:"-"`
	CreatedAt   time.Time `json:"created_at"`
}

type plainSession struct {
	Token       string `gorm:"primaryKey;size:32"`
	PlainUserID uint
	PlainUser   plainUser
}

type plainRequest struct{ Username, Email, Login, Password string }

// openPlain gives the baseline the settings that anyone who tuned it would.
func openPlain(dsn string) (*gorm.DB, error) {
	db, err := gorm.Open(mysql.Open(dsn+"?parseTime=true&interpolateParams=true"), &gorm.Config{Logger: logger.Discard, SkipDefaultTransaction: true})
	if err != nil {
		return nil, err
	}
	pool, err := db.DB()
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(32)
	pool.SetMaxIdleConns(32)
	return db, db.AutoMigrate(&plainUser{}, &plainSession{}, &plainChallenge{})
}

func (b baseline) routePlain(_ context.Context, router *gin.Engine) error {
	db, err := openPlain(b.MySQL)
	if err != nil {
		return err
	}
	api := router.Group("/api/v1")
	api.POST("/accounts", func(c *gin.Context) {
		var request plainRequest
		var holders int64
		err := errors.Join(c.ShouldBindJSON(&request),
			db.Model(&plainUser{}).Where("username = ? OR email = ?", request.Username, request.Email).Count(&holders).Error)
		if err != nil || holders > 0 {
			answer(c, http.StatusConflict, gin.H{"code": "taken"}, err)
			return
		}
		user := plainUser{Username: request.Username, Email: request.Email, Salt: []byte(rand.Text())}
		user.Hash = bareHash(request.Password, user.Salt)
		answer(c, http.StatusCreated, &user, db.Create(&user).Error)
	})
	api.POST("/sessions", func(c *gin.Context) {
		var request plainRequest
		var user plainUser
		err := errors.Join(c.ShouldBindJSON(&request), db.Take(&user, "username = ?", request.Login).Error)
		if err != nil || subtle.ConstantTimeCompare(user.Hash, bareHash(request.Password, user.Salt)) == 0 {
			answer(c, http.StatusUnauthorized, gin.H{}, err)
			return
		}
		startPlainSession(c, db, user)
	})
	api.GET("/me", func(c *gin.Context) {
		var user plainUser
		answer(c, http.StatusOK, &user, db.Joins("JOIN plain_sessions ON plain_user_id = plain_users.id").
			Take(&user, "token = ?", c.GetHeader("Authorization")[len("Bearer "):]).Error)
	})
	api.GET("/usernames/:name", func(c *gin.Context) {
		var holders int64
		err := db.Model(&plainUser{}).Where("username = ?", c.Param("name")).Count(&holders).Error
		answer(c, http.StatusOK, gin.H{"username": c.Param("name"), "available": holders == 0}, err)
	})
	api.GET("/profiles/:name", func(c *gin.Context) {
		var user plainUser
		answer(c, http.StatusOK, &user, db.Select("username", "display_name").Take(&user, "username = ?", c.Param("name")).Error)
	})
	return b.routePlainPasskeys(api, db)
}

func startPlainSession(c *gin.Context, db *gorm.DB, user plainUser) {
	session := plainSession{Token: rand.Text(), PlainUserID: user.ID}
	answer(c, http.StatusCreated, gin.H{"token": session.Token}, db.Omit("PlainUser").Create(&session).Error)
}

func answer[Body any](c *gin.Context, status int, body Body, err error) {
	if err != nil {
		c.String(http.StatusInternalServerError, "%v", err)
		return
	}
	c.JSON(status, body)
}

// servePlain starts the Gin and GORM baseline, with the accounts that populate makes.
func (s *stack) servePlain(ctx context.Context, accounts int) (*server, error) {
	db, err := openPlain(s.dsn)
	if err != nil {
		return nil, err
	}
	salt := []byte(rand.Text())
	hash := bareHash(passphrase, salt)
	users := make([]plainUser, accounts)
	for i := range users {
		users[i] = plainUser{Username: username(i), Email: username(i) + "@example.com", Salt: salt, Hash: hash}
	}
	if err := db.CreateInBatches(users, 1000).Error; err != nil {
		return nil, err
	}
	return s.serveBaseline(ctx, "--mysql", s.dsn)
}
