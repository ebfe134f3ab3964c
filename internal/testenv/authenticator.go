package testenv

import (
	"strings"
	"time"

	"github.com/pquerna/otp/hotp"
)

// AuthenticatorApp is the app on a person's phone.
type AuthenticatorApp struct {
	// Secret is in base32, perhaps with spaces.
	Secret   string
	lastStep int64
}

// NextCode returns a code that has not been given yet. Roster takes the present step's
// and the next one's, so only two in a row are sure to work.
func (a *AuthenticatorApp) NextCode() string {
	a.lastStep = max(a.lastStep+1, time.Now().Unix()/30)
	code, _ := hotp.GenerateCode(strings.ReplaceAll(a.Secret, " ", ""), uint64(a.lastStep)) // a bad secret gives "", which Roster refuses
	return code
}
