// Package totp is the second step of a password: an authenticator app's codes
// (RFC 6238, on pquerna/otp), and the recovery codes that stand in for them. It does no I/O.
package totp

import (
	"bytes"
	"crypto/rand"
	"encoding/base32"
	"image/png"
	"net/url"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/pquerna/otp"
	"github.com/pquerna/otp/hotp"
	"golang.org/x/text/unicode/norm"
)

const (
	stepSeconds = 30
	secretBytes = 20
	qrPixels    = 600
)

// Secret is what Roster and an authenticator app share.
type Secret []byte

// NewSecret returns a random one.
func NewSecret() Secret {
	secret := make(Secret, secretBytes)
	rand.Read(secret)
	return secret
}

// SetUp is a secret in the forms that an app takes.
type SetUp struct{ key *otp.Key }

// SetUp names the secret's entry in the app.
func (s Secret) SetUp(site, username string) (SetUp, error) {
	// A colon separates the two names in the entry's label.
	site = strings.ReplaceAll(site, ":", " ")
	// totp.Generate would leave an & in the site's name unescaped. Apps read no + as a space.
	query := url.Values{"secret": {s.text()}, "issuer": {site}}.Encode()
	key, err := otp.NewKeyFromURL("otpauth://totp/" + url.PathEscape(site+":"+username) + "?" + strings.ReplaceAll(query, "+", "%20"))
	return SetUp{key}, err
}

func (s Secret) text() string { return base32.StdEncoding.EncodeToString(s) }

// Text is the secret as a person types it.
func (s SetUp) Text() string { return s.key.Secret() }

// URI starts with otpauth://.
func (s SetUp) URI() string { return s.key.URL() }

// QRCode returns the URI as a PNG picture.
func (s SetUp) QRCode() ([]byte, error) {
	picture, err := s.key.Image(qrPixels, qrPixels)
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	err = png.Encode(&file, picture)
	return file.Bytes(), err
}

// Code is an app's code or a recovery code, without what people add when they type one.
type Code string

// ParseCode ignores case, spaces and dashes, and reads full-width digits as plain ones.
func ParseCode(typed string) Code {
	return Code(strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.White_Space, unicode.Dash, unicode.Cf) {
			return -1
		}
		return unicode.ToUpper(r)
	}, norm.NFKC.String(typed)))
}

var appCode = regexp.MustCompile(`^\d{6}$`)

// IsFromApp tells an app's code from a recovery code.
func (c Code) IsFromApp() bool { return appCode.MatchString(string(c)) }

// Check returns the time step whose code this is. It allows one step either way from
// now, and only a step after lastUsed, so that no code works twice.
func (s Secret) Check(code Code, now time.Time, lastUsed int64) (step int64, right bool) {
	present := now.Unix() / stepSeconds
	// Two steps can have the same code. Taking the later one spends both.
	for step = present + 1; step >= max(present-1, lastUsed+1); step-- {
		if hotp.Validate(string(code), uint64(step), s.text()) {
			return step, true
		}
	}
	return 0, false
}
