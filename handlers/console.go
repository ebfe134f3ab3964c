package handlers

import (
	"net/netip"

	"github.com/gin-gonic/gin"

	"roster/internal/accounts"
	"roster/internal/console"
)

// consoleSite lends the console the layout, the languages and the cookies of the pages.
type consoleSite struct{ s *server }

func (site consoleSite) Session(c *gin.Context) (accounts.SignedIn, error) {
	return site.s.cookieSession(c)
}

func (site consoleSite) Guard(c *gin.Context) { site.s.guardPage(c) }

func (site consoleSite) Fail(c *gin.Context, err error) { site.s.failPage(c, err) }

func (site consoleSite) ClientAddress(c *gin.Context) netip.Addr {
	return site.s.caller(c.Request).Address
}

func (site consoleSite) Show(c *gin.Context, template string, page *console.Page, refusal error) error {
	v := &view{Path: page.Path, query: page.Query, Account: page.Operator, Console: page}
	if refusal != nil {
		return site.s.refuse(c, template, v, refusal)
	}
	return site.s.render(c, template, v)
}

func (site consoleSite) Redirect(c *gin.Context, path, id string) error {
	return site.s.redirectWith(c, path, notice(id).naming())
}
