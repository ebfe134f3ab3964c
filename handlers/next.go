package handlers

import (
	"cmp"
	"net/url"
	"strings"
	"unicode"

	"github.com/gin-gonic/gin"
)

// nextPath returns where to go after signing in, or "" if that is not on this site.
func nextPath(c *gin.Context) string {
	return localPath(cmp.Or(posted(c, "next"), pageQuery(c.Request.URL).Get("next")))
}

// pageQuery parses a page's query. nginx cannot escape $request_uri, so a query
// that starts with "next=/" is the guarded page's address to its end, & and all.
func pageQuery(address *url.URL) url.Values {
	rest, startsRaw := strings.CutPrefix(address.RawQuery, "next=/")
	// Some encoders leave the slashes alone, but none leaves a question mark.
	encoded := !strings.Contains(rest, "?") && strings.Contains(strings.ToUpper(rest), "%3F")
	if startsRaw && !encoded {
		return url.Values{"next": {"/" + rest}}
	}
	return address.Query()
}

// localPath returns target, escaped, if every browser reads it as a path on this
// site, and otherwise "". Browsers take \ for /, and skip tabs and line breaks.
func localPath(target string) string {
	address, err := url.Parse(target)
	if err != nil || !strings.HasPrefix(target, "/") || strings.HasPrefix(target, "//") {
		return ""
	}
	if path := address.Path; strings.HasPrefix(path, "//") || strings.Contains(path, `\`) || strings.ContainsFunc(path, unicode.IsControl) {
		return ""
	}
	return address.String()
}

func withNext(path, next string) string {
	if next == "" {
		return path
	}
	return path + "?next=" + url.QueryEscape(next)
}
