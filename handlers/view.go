package handlers

import (
	"cmp"
	"html/template"
	"io/fs"
	"net/url"
	"strings"
	"sync"
	"time"

	"roster/internal/accounts"
	"roster/internal/admission"
	"roster/internal/brand"
	"roster/internal/console"
	"roster/internal/input"
	"roster/internal/stored"
	"roster/models"
	"roster/templates"
)

// A view is what a page's template is given.
type view struct {
	// Path is where the language switch leads. A page that cannot be fetched again has none.
	Path string
	// query is what the switch adds to Path.
	query url.Values
	// HasForm is set if the switch posts the form with the id "typed" to Path.
	HasForm bool
	// These travel in hidden fields.
	Next, Token, IdempotencyKey, Invitation string

	Account models.Account
	// Email is the address that a link confirms or restores, or the account's pending one.
	Email string
	// Expiry is when the account is deleted unless it confirms an email, or the zero time.
	Expiry time.Time
	// Profile, Sessions and Factors are nil when their store cannot answer.
	Profile  *publicProfile
	Sessions []models.Session
	Factors  *stored.Factors
	// RemovesFactors is set if a reset link takes some away.
	RemovesFactors bool
	SetUp          shownSetUp
	RecoveryCodes  []string
	Renaming       accounts.Renaming
	// MayUseConsole and OffersDownload are for links on the account page.
	MayUseConsole, OffersDownload bool
	Console                       *console.Page
	// session is that of the account page.
	session accounts.SignedIn

	// Draft is what the sign-in page keeps of a form that could not be carried out.
	Draft *draft

	Notice  message
	Failure *models.Error
	// LinkEnd says why a link no longer works, if that is known.
	LinkEnd stored.LinkEnd
	// Route and RequestID are those of the request that the error page answers.
	Route, RequestID string
	// submitted names the form that was sent, on a page that has several.
	submitted string
	typed     url.Values

	// render sets the rest.
	Locale            *locale
	PasswordMinLength int
	Rules             admission.Rules
	// PasskeyOrigin is "" if the site offers no passkeys.
	PasskeyOrigin string
	OffersTOTP    bool
	locales       locales
}

// pageSet has each page inside the layout, by its file's base name. A page is parsed when
// it is first shown, so that a start does not wait for all of them in each language.
type pageSet map[string]func() (*template.Template, error)

func (s *server) parsePages(language *locale) (pageSet, error) {
	layout, err := template.New("layout.html").Funcs(template.FuncMap{
		"t":            language.text,
		"counted":      language.counted,
		"tell":         language.tell,
		"explain":      language.failureMessage,
		"passwordMark": accounts.PasswordMark,
		"isNoEmail":    stored.IsNoEmail,
		"isBlank":      input.IsBlank,
		"device":       language.describeDevice,
		"site":         func() brand.Brand { return s.Brand },
		"home":         func() string { return cmp.Or(s.Brand.HomeURL, s.at("/")) },
		"termsMark":    s.termsMark,
		"asset":        s.assetURL,
		"at":           s.at,
		"withNext":     withNext,
		"join":         strings.Join,
		"profilePath":  profilePath,
		"initial":      initial,
		"shortURL":     shortURL,
		"fromMillis":   time.UnixMilli,
		"utc":          time.Time.UTC,
	}).ParseFS(templates.Files, "*.html")
	if err != nil {
		return nil, err
	}
	entries, err := fs.ReadDir(templates.Files, "pages")
	if err != nil {
		return nil, err
	}
	pages := pageSet{}
	for _, entry := range entries {
		pages[strings.TrimSuffix(entry.Name(), ".html")] = sync.OnceValues(func() (*template.Template, error) {
			page, err := layout.Clone()
			if err != nil {
				return nil, err
			}
			return page.ParseFS(templates.Files, "pages/"+entry.Name())
		})
	}
	return pages, nil
}

// initial stands in for a portrait.
func initial(username string) string {
	return strings.ToUpper(string([]rune(username)[:1]))
}

// shortURL leaves out a user name, which an imported address may have, and which could pose as the host.
func shortURL(website string) string {
	if address, err := url.Parse(website); err == nil && address.User != nil {
		address.User = nil
		website = address.String()
	}
	return strings.TrimSuffix(strings.TrimPrefix(website, "https://"), "/")
}
