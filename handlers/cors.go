package handlers

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"
)

const anyOrigin = "*"

var defaultPorts = map[string]string{"http": ":80", "https": ":443"}

// originOf spells a URL's origin as a browser's Origin header does.
func originOf(address *url.URL) string {
	return address.Scheme + "://" + strings.TrimSuffix(strings.ToLower(address.Host), defaultPorts[address.Scheme])
}

func parseCORSOrigins(typed []string) ([]string, error) {
	var origins []string
	for _, origin := range typed {
		if origin = strings.TrimSpace(origin); origin != anyOrigin {
			address, err := url.Parse(origin)
			if err != nil || address.Scheme == "" || address.Host == "" ||
				strings.Contains(address.Host, anyOrigin) || address.RequestURI() != "/" {
				return nil, fmt.Errorf("CORS origin %q: give a scheme and a host, such as https://app.example.com, or *", origin)
			}
			origin = originOf(address)
		}
		origins = append(origins, origin)
	}
	return origins, nil
}

// allowOrigin lets a listed origin read the answer. It never allows credentials,
// so no other site can use the session cookie.
func (s *server) allowOrigin(c *gin.Context) {
	if len(s.corsOrigins) == 0 {
		return
	}
	c.Header("Vary", "Origin")
	origin := c.GetHeader("Origin")
	if origin != "" && (slices.Contains(s.corsOrigins, origin) || slices.Contains(s.corsOrigins, anyOrigin)) {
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
