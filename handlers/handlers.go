// Package handlers is Roster's HTTP surface: the pages, the JSON API and their
// middleware.
package handlers

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gin-gonic/gin"

	"roster/internal/accounts"
	"roster/internal/brand"
	"roster/internal/console"
	"roster/internal/desk"
	"roster/internal/profiles"
	"roster/models"
)

// Config is what [New] needs. Origins are spelled as browsers send them: in lower
// case, with no path and no default port.
type Config struct {
	Accounts *accounts.Service
	Profiles *profiles.Service
	// Desk may be nil, for no console, no admin API and no download of one's data.
	Desk *desk.Desk
	// AdminTokens is empty if there is no admin API.
	AdminTokens desk.Tokens
	// BaseURL is the origin whose forms are trusted. With https, cookies are Secure.
	// If it has a path, which has no final slash, every route is under that path.
	BaseURL *url.URL
	// CookieDomain, unless it is "", is a domain in lower case that covers BaseURL's
	// host. Its subdomains then get the session cookie, and `next` may lead to them.
	CookieDomain string
	Brand        brand.Brand
	// TrustedProxies are the peers whose X-Forwarded-For counts.
	TrustedProxies []netip.Prefix
	// CORSOrigins may call the JSON API from a browser.
	CORSOrigins []string
	Log         *slog.Logger
	// Observe is told of each finished request. Its method and route come from
	// small fixed sets, so they can label metrics. It may be nil.
	Observe func(method, route string, status int, took time.Duration)
}

type server struct {
	Config
	sameOrigin *http.CrossOriginProtection
	assets     assets
	locales    locales
	forwarders forwarders
	// nextCauseAt is when an outage's cause may be logged again, in Unix nanoseconds.
	nextCauseAt atomic.Int64
}

// New returns the handler of every route. It fails if BaseURL has no origin.
func New(config Config) (http.Handler, error) {
	s := &server{Config: config, sameOrigin: http.NewCrossOriginProtection()}
	err := s.sameOrigin.AddTrustedOrigin(config.BaseURL.Scheme + "://" + config.BaseURL.Host)
	if err != nil {
		return nil, fmt.Errorf("base URL: %w", err)
	}
	if s.assets, err = loadAssets(config.Brand); err != nil {
		return nil, fmt.Errorf("load the assets: %w", err)
	}
	if s.locales, err = loadLocales(s.parsePages); err != nil {
		return nil, fmt.Errorf("load the pages: %w", err)
	}

	releaseMode()
	router := gin.New()
	router.HandleMethodNotAllowed = true
	router.RedirectTrailingSlash = false // its answer would skip the middleware
	router.UseRawPath = true             // a name that holds %2F is still one segment
	router.Use(s.track)
	router.NoRoute(s.noRoute)
	router.NoMethod(s.noMethod)
	base := router.Group(s.at(""))
	s.routeAPI(base.Group("/api/v1", s.apiHeaders))
	s.routeService(base.Group("", s.apiHeaders))
	s.routePages(base.Group("", s.guardPage))
	if s.Desk != nil {
		s.routeDesk(base)
	}
	get(base, brand.AssetPrefix+":name", s.serveAsset)
	if s.at("") != "" {
		// Probes and proxies call Roster directly, and need not know the path.
		s.routeService(router.Group("", s.apiHeaders))
		root := router.Group("", s.guardPage)
		get(root, "/", s.page(s.showHome))
		get(root, changePasswordPath, s.redirectTo("/account#password"))
	}
	return router, nil
}

// at returns the path by which a browser reaches one of Roster's own. All paths in
// this package are without the base URL's path, except those that a visitor gave.
func (s *server) at(path string) string { return s.BaseURL.Path + path }

// own is the inverse of at. It returns a path outside the base URL as it is.
func (s *server) own(path string) string {
	if isServicePath(path) || !strings.HasPrefix(path+"/", s.at("/")) {
		return path
	}
	return strings.TrimPrefix(path, s.at(""))
}

// changePasswordPath is where password managers look.
const changePasswordPath = "/.well-known/change-password"

// Gin's mode is global, and tests call New in parallel.
var releaseMode = sync.OnceFunc(func() { gin.SetMode(gin.ReleaseMode) })

func (s *server) noRoute(c *gin.Context) {
	address := c.Request.URL
	path := localPath(strings.TrimRight(address.EscapedPath(), "/"))
	switch isPage := c.Request.Method == http.MethodGet && path != "" && !speaksJSON(s.own(path)); {
	case isPage && path == s.at(""):
		s.pageHeaders(c)
		s.page(s.showHome)(c)
	case isPage && strings.HasSuffix(address.EscapedPath(), "/"):
		// People end a page's address with a slash. A program should hear of its mistake.
		s.pageHeaders(c)
		s.page(func(c *gin.Context) error { return s.leaveFor(c, withQuery(path, address.RawQuery)) })(c)
	default:
		s.failAnywhere(c, console.ErrNothingHere)
	}
}

// noMethod runs with Allow already set by Gin.
func (s *server) noMethod(c *gin.Context) {
	switch path := s.own(c.Request.URL.Path); {
	case path == authCheckPath: // Gin's Any leaves out methods such as WebDAV's
		c.Writer.Header().Del("Allow")
		s.apiHeaders(c)
		s.api(s.authCheck)(c)
	case strings.HasPrefix(path, console.Path): // a 405 would show that there is one
		c.Writer.Header().Del("Allow")
		s.failPage(c, console.ErrNothingHere)
	case c.Request.Method == http.MethodOptions && speaksJSON(path):
		s.preflight(c)
	default:
		s.failAnywhere(c, &models.Error{
			Code:   models.CodeMethodNotAllowed,
			Detail: "This address takes only " + c.Writer.Header().Get("Allow") + ".",
		})
	}
}

// failAnywhere answers a request whose route's middleware may not have run.
func (s *server) failAnywhere(c *gin.Context, err error) {
	if speaksJSON(s.own(c.Request.URL.Path)) {
		s.apiHeaders(c)
		s.failAPI(c, err)
		return
	}
	s.failPage(c, err)
}

func speaksJSON(path string) bool { return isServicePath(path) || strings.HasPrefix(path, "/api/") }
