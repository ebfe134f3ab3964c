package handlers

import (
	"html/template"
	"io/fs"
	"net/url"
	"strings"
	"time"

	"roster/models"
	"roster/templates"
)

// A view is what a page's template is given.
type view struct {
	// Path is where the language switch leads. A page that cannot be fetched again has none.
	Path string
	// Next, Token and IdempotencyKey travel in hidden fields.
	Next, Token, IdempotencyKey string

	Account models.Account
	// Email is the address that a link confirms.
	Email string
	// Profile and Sessions are nil when their store cannot answer.
	Profile  *publicProfile
	Sessions []models.Session

	Failure *models.Error
	// Route and RequestID are those of the request that the error page answers.
	Route, RequestID string
	// submitted names the refused form, on a page that has several.
	submitted string
	typed     url.Values

	// render sets the rest.
	Locale            *locale
	Notice            string
	PasswordMinLength int
	locales           *locales
}

type languageLink struct{ Tag, Name, URL string }

// OtherLanguages links to this page in each other language.
func (v *view) OtherLanguages() []languageLink {
	var links []languageLink
	for _, other := range v.locales.all {
		if other == v.Locale || v.Path == "" {
			continue
		}
		query := url.Values{"lang": {other.Tag}}
		if v.Next != "" {
			query.Set("next", v.Next)
		}
		if v.Token != "" {
			query.Set("token", v.Token)
		}
		links = append(links, languageLink{other.Tag, other.Name, v.Path + "?" + query.Encode()})
	}
	return links
}

// parsePages returns each page inside the layout, by its file's base name.
func parsePages(language *locale, files assets) (map[string]*template.Template, error) {
	layout, err := template.New("layout.html").Funcs(template.FuncMap{
		"t":           language.text,
		"counted":     language.counted,
		"explain":     language.failureMessage,
		"device":      language.describeDevice,
		"asset":       files.url,
		"withNext":    withNext,
		"profilePath": profilePath,
		"initial":     initial,
		"shortURL":    shortURL,
		"utc":         time.Time.UTC,
	}).ParseFS(templates.Files, "*.html")
	if err != nil {
		return nil, err
	}
	entries, err := fs.ReadDir(templates.Files, "pages")
	if err != nil {
		return nil, err
	}
	pages := map[string]*template.Template{}
	for _, entry := range entries {
		page, err := layout.Clone()
		if err != nil {
			return nil, err
		}
		name := strings.TrimSuffix(entry.Name(), ".html")
		if pages[name], err = page.ParseFS(templates.Files, "pages/"+entry.Name()); err != nil {
			return nil, err
		}
	}
	return pages, nil
}

// initial stands in for a portrait.
func initial(username string) string {
	return strings.ToUpper(string([]rune(username)[:1]))
}

func shortURL(website string) string {
	return strings.TrimSuffix(strings.TrimPrefix(website, "https://"), "/")
}
