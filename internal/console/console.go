// Package console is the support desk's pages, under /console.
package console

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"

	"github.com/gin-gonic/gin"

	"roster/internal/accounts"
	"roster/internal/desk"
	"roster/internal/stored"
	"roster/models"
)

// Path starts every address of the console.
const Path = "/console"

// Site is what the console shares with the other pages.
type Site interface {
	// Session returns the one in the request's cookies.
	Session(c *gin.Context) (accounts.SignedIn, error)
	// Guard checks a form's origin and reads it. It aborts a request that it refuses.
	Guard(c *gin.Context)
	ClientAddress(c *gin.Context) netip.Addr
	// Show renders a template, with a refusal of its form, which may be nil.
	Show(c *gin.Context, template string, page *Page, refusal error) error
	// Redirect goes to a path, where the message with the id notice is shown once.
	Redirect(c *gin.Context, path, notice string) error
	// Fail shows the error page.
	Fail(c *gin.Context, err error)
}

// Page is what the console's templates are given. Each uses a part.
type Page struct {
	Operator models.Account
	// Path and Query fetch the page again. Path is "" if nothing can.
	Path  string
	Query url.Values

	Found desk.Found
	// NextPage is the query of the search's next page, or "".
	NextPage string

	// Account has only its id if Deleted is set.
	Account  desk.Account
	Deleted  bool
	Sessions []desk.Session
	// History has the newest first. NoHistory is set if the backup does not answer.
	History   []Happening
	NoHistory bool
	Actions   []Action
	Action    Action

	Invitations []stored.Invitation
	// Link has just been made, and is shown once.
	Link string

	State desk.State
}

type console struct {
	*desk.Desk
	site Site
}

type handler func(*gin.Context, *Page) error

// Route adds the console to a group that has the base URL's path.
func Route(base *gin.RouterGroup, d *desk.Desk, site Site) {
	k := console{d, site}
	show := func(path string, h handler) {
		base.Match([]string{http.MethodGet, http.MethodHead}, Path+path, k.admit(h))
	}
	submit := func(path string, h handler) { base.POST(Path+path, k.admit(h)) }
	show("", k.showSearch)
	show("/system", k.showSystem)
	show("/invitations", k.showInvitations)
	submit("/invitations", k.submitInvitation)
	show("/invitations/:id", k.askToWithdraw)
	submit("/invitations/:id", k.withdraw)
	show("/accounts/:id", k.showAccount)
	show("/accounts/:id/export", k.download)
	show("/accounts/:id/:action", k.ask)
	submit("/accounts/:id/:action", k.act)
}

// ErrNothingHere is the answer at an address that does not exist.
var ErrNothingHere error = &models.Error{Code: models.CodeNotFound, Detail: "There is nothing at this address."}

// admit answers everybody else as if there were no console. So it comes before any other check.
func (k console) admit(h handler) gin.HandlerFunc {
	return func(c *gin.Context) {
		session, err := k.site.Session(c)
		admitted := false
		if err == nil {
			admitted, err = k.Accounts.MayUseConsole(c.Request.Context(), session)
		}
		if admitted {
			if k.site.Guard(c); !c.IsAborted() {
				err = h(c, &Page{Operator: session.Account})
			}
		} else if err == nil || models.CodeOf(err) == models.CodeUnauthenticated {
			err = ErrNothingHere
		}
		if err != nil {
			k.site.Fail(c, err)
		}
	}
}

const accountsPerPage = 25

func (k console) showSearch(c *gin.Context, page *Page) (err error) {
	query := desk.Query{Text: c.Query("q"), Cursor: c.Query("cursor"), Limit: accountsPerPage}
	page.Path, page.Query = Path, url.Values{"q": {query.Text}, "cursor": {query.Cursor}}
	if page.Found, err = k.Search(c.Request.Context(), query); err != nil && page.Found.Lag == "" {
		return err
	}
	if page.Found.Next != "" {
		page.NextPage = "?" + url.Values{"q": {query.Text}, "cursor": {page.Found.Next}}.Encode()
	}
	return k.site.Show(c, "console_search", page, nil)
}

// Rows has the exact matches first, since they may belong on a later page.
func (p *Page) Rows() []desk.Account {
	others := slices.DeleteFunc(slices.Clone(p.Found.Accounts), func(account desk.Account) bool {
		return slices.ContainsFunc(p.Found.Exact, func(exact desk.Account) bool { return exact.ID == account.ID })
	})
	if p.Query.Get("cursor") != "" {
		return others
	}
	return slices.Concat(p.Found.Exact, others)
}

func (k console) showSystem(c *gin.Context, page *Page) (err error) {
	page.Path = Path + "/system"
	if page.State, err = k.State(c.Request.Context()); err != nil {
		return err
	}
	return k.site.Show(c, "console_system", page, nil)
}
