package app

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"strings"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"
)

// site is the parsed form of the flags that say how Roster is reached.
type site struct {
	baseURL        *url.URL
	cookieDomain   string
	trustedProxies []netip.Prefix
	corsOrigins    []string
}

func (c Config) parseSite() (site, error) {
	var s site
	base, err := c.publicAddress()
	if err != nil {
		return s, err
	}
	if s.baseURL, err = parseBaseURL(base); err != nil {
		return s, err
	}
	if s.cookieDomain, err = parseCookieDomain(c.CookieDomain, s.baseURL.Hostname()); err != nil {
		return s, fmt.Errorf("--cookie-domain %q: %w", c.CookieDomain, err)
	}
	for _, typed := range c.CORSOrigins {
		origin, err := parseOrigin("--cors-origins", typed)
		if err != nil {
			return s, err
		}
		s.corsOrigins = append(s.corsOrigins, origin.String())
	}
	for _, typed := range c.TrustedProxies {
		networks, err := parseProxy(strings.TrimSpace(typed))
		if err != nil {
			return s, fmt.Errorf("--trusted-proxies: %q is not an address, a network like 10.0.0.0/8, loopback or none", typed)
		}
		s.trustedProxies = append(s.trustedProxies, networks...)
	}
	return s, nil
}

// published is a port as Docker publishes it: "9000", "0.0.0.0:9000" or "[::1]:9000".
var published = regexp.MustCompile(`^(?:([\d.]*|\[[\da-fA-F:]+\]):)?(\d+)$`)

// publicAddress is --base-url. If that is missing or is only a port, it is the URL that reaches the port.
func (c Config) publicAddress() (string, error) {
	address := c.Listen
	if parts := published.FindStringSubmatch(c.BaseURL); parts != nil {
		address = parts[1] + ":" + parts[2]
	} else if c.BaseURL != "" {
		return c.BaseURL, nil
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return "", fmt.Errorf("--listen must be like 127.0.0.1:8080: %w", err)
	}
	// Browsers allow passkeys at localhost, and at no IP address.
	if host == "" || host == "127.0.0.1" || net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	return "http://" + net.JoinHostPort(host, port), nil
}

// The path goes into routes, cookies and links as it is, so it may hold nothing that needs escaping.
var baseURLForm = regexp.MustCompile(`^(\w+://[^/?#]+)((?:/[\w.~-]+)*)/?$`)

func parseBaseURL(typed string) (*url.URL, error) {
	parts := baseURLForm.FindStringSubmatch(strings.TrimSpace(typed))
	if parts == nil || path.Clean(cmp.Or(parts[2], "/")) != cmp.Or(parts[2], "/") {
		return nil, fmt.Errorf("--base-url must be like https://example.com or https://example.com/auth, with only A-Z a-z 0-9 _ . ~ - in its path, and is %q", typed)
	}
	base, err := parseOrigin("--base-url", parts[1])
	if err != nil {
		return nil, err
	}
	base.Path = parts[2]
	return base, nil
}

// parseCookieDomain refuses what browsers would. They drop such a cookie without a word.
func parseCookieDomain(typed, host string) (string, error) {
	if typed = strings.TrimSpace(typed); typed == "" {
		return "", nil
	}
	domain, err := idna.Lookup.ToASCII(strings.Trim(typed, "*."))
	if err != nil || domain == "" || net.ParseIP(domain) != nil || net.ParseIP(host) != nil {
		return "", errors.New("it must be a domain like example.com, and --base-url must have a host name in that domain")
	}
	if suffix, _ := publicsuffix.PublicSuffix(domain); suffix == domain {
		return "", errors.New("it is a public suffix, which browsers share no cookie across; give your own domain, like example.com")
	}
	if asciiHost, _ := idna.Punycode.ToASCII(host); !strings.HasSuffix("."+asciiHost, "."+domain) {
		return "", fmt.Errorf("it does not cover %s, the host of --base-url", host)
	}
	if own, _ := publicsuffix.EffectiveTLDPlusOne(host); len(domain) < len(own) {
		return "", fmt.Errorf("it is above the public suffix of %s, and browsers share no cookie across that", host)
	}
	return domain, nil
}

// parseOrigin gives an origin as a browser would send it.
func parseOrigin(flag, typed string) (*url.URL, error) {
	origin, err := url.Parse(strings.ToLower(strings.TrimSuffix(strings.TrimSpace(typed), "/")))
	if err != nil || origin.Hostname() == "" || *origin != (url.URL{Scheme: origin.Scheme, Host: origin.Host}) {
		return nil, fmt.Errorf("%s must be like https://example.com, with no path, and is %q", flag, typed)
	}
	defaultPort, known := map[string]string{"http": ":80", "https": ":443"}[origin.Scheme]
	if !known {
		return nil, fmt.Errorf("%s must start with http:// or https://, and is %q", flag, typed)
	}
	origin.Host = strings.TrimSuffix(origin.Host, defaultPort)
	return origin, nil
}

func parseProxy(typed string) ([]netip.Prefix, error) {
	switch {
	case typed == "none" || typed == "":
		return nil, nil
	case typed == "loopback":
		return []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128")}, nil
	case strings.Contains(typed, "/"):
		network, err := netip.ParsePrefix(typed)
		return []netip.Prefix{network.Masked()}, err
	}
	address, err := netip.ParseAddr(typed)
	return []netip.Prefix{netip.PrefixFrom(address, address.BitLen())}, err
}
