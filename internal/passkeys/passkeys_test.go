package passkeys

import (
	"net/url"
	"testing"
)

func TestWherePasskeysCanWork(t *testing.T) {
	for base, want := range map[string]string{
		"http://localhost:8080":         "http://localhost:8080",
		"http://site.localhost":         "http://site.localhost",
		"https://example.com:8443/auth": "https://example.com:8443",
		"https://bücher.example":        "https://xn--bcher-kva.example",
		"http://example.com":            "",
		"http://notlocalhost":           "",
		"http://127.0.0.1:8080":         "",
		"https://[::1]":                 "",
	} {
		address, err := url.Parse(base)
		if err != nil {
			t.Fatal(err)
		}
		site, err := NewSite("Roster", address, []string{"http://127.0.0.1:3000"})
		if err != nil || (site == nil) != (want == "") || site != nil && site.Origin() != want {
			t.Errorf("%s: got %v (%v), want %q", base, site, err, want)
		}
	}
}
