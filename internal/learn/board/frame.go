package board

import (
	"net/http"
	"strings"
)

// Browsers share cookies among all ports of a host. The prefix keeps the board's
// apart from those of a real Roster on the same machine.
const cookiePrefix = "learn_"

// framed lets the walkthrough's own pages show the product in a frame.
func framed(product http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		cookies := r.Cookies()
		r = r.Clone(r.Context())
		r.Header.Del("Cookie")
		for _, cookie := range cookies {
			if name, ours := strings.CutPrefix(cookie.Name, cookiePrefix); ours {
				cookie.Name = name
				r.AddCookie(cookie)
			}
		}
		product.ServeHTTP(framedWriter{w}, r)
	})
}

// framedWriter relies on Gin, which always calls WriteHeader before it writes.
type framedWriter struct{ http.ResponseWriter }

func (w framedWriter) WriteHeader(status int) {
	cookies := w.Header()["Set-Cookie"]
	for i := range cookies {
		cookies[i] = cookiePrefix + cookies[i]
	}
	policies := w.Header()["Content-Security-Policy"]
	for i := range policies {
		policies[i] = strings.Replace(policies[i], "frame-ancestors 'none'", "frame-ancestors 'self'", 1)
	}
	w.ResponseWriter.WriteHeader(status)
}
