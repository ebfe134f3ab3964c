package handlers

import (
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"
)

// allowOrigin lets a listed origin read the answer. It never allows credentials,
// so no other site can use the session cookie.
func (s *server) allowOrigin(c *gin.Context) {
	if len(s.CORSOrigins) == 0 {
		return
	}
	c.Header("Vary", "Origin")
	if origin := c.GetHeader("Origin"); slices.Contains(s.CORSOrigins, origin) {
		c.Header("Access-Control-Allow-Origin", origin)
		c.Header("Access-Control-Expose-Headers", "Cache-Status, Retry-After, WWW-Authenticate, X-Request-Id")
	}
}

func (s *server) preflight(c *gin.Context) {
	s.apiHeaders(c)
	if header := c.Writer.Header(); header.Get("Access-Control-Allow-Origin") != "" {
		header.Set("Access-Control-Allow-Methods", header.Get("Allow"))
		header.Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Idempotency-Key, X-Request-Id")
		header.Set("Access-Control-Max-Age", "7200")
	}
	c.Status(http.StatusNoContent)
}
