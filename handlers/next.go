package handlers

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"
	"unicode"

	"github.com/gin-gonic/gin"
)

// nextPath returns where to go after signing in, or "" if that is not on this site.
func nextPath(c *gin.Context) string {
	return localPath(cmp.Or(posted(c, "next"), pageQuery(c.Request.URL).Get("next")))
}

// encodedQuery finds "?name=" as written by an encoder that leaves slashes alone. A
// lone %3F is a question mark in the path, as in /wiki/What%3F.
var encodedQuery = regexp.MustCompile(`(?i)^[^?]*%3F[a-z][\w.-]*%3D[^?]*$`)

// pageQuery parses a page's query. nginx cannot escape $request_uri, so a query
// that starts with "next=/" is the guarded page's address to its end, & and all.
func pageQuery(address *url.URL) url.Values {
	rest, startsRaw := strings.CutPrefix(address.RawQuery, "next=/")
	if startsRaw && !encodedQuery.MatchString(rest) {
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

// maxLinkBytes keeps a link within the 8 KiB that nginx allows a request's first line.
const maxLinkBytes = 8000

func withNext(path, next string) string {
	// Only the first slash has to be escaped, which keeps a long address short.
	escaped := url.QueryEscape(next)
	if len(escaped) > maxLinkBytes {
		escaped = "%2F" + strings.ReplaceAll(url.QueryEscape(next[1:]), "%2F", "/")
	}
	if next == "" || len(escaped) > maxLinkBytes {
		return path
	}
	return path + "?next=" + escaped
}

func withQuery(path, query string) string {
	if query == "" {
		return path
	}
	return path + "?" + query
}
