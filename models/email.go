package models

import (
	"strings"

	"golang.org/x/net/idna"
	"golang.org/x/text/unicode/norm"
)

const maxEmailBytes = 254

// ParseEmail applies the typing rules. The key is in lower case, with the
// domain in its IDNA form; dots and +tags count.
func ParseEmail(typed string) (Name, *FieldError) {
	typed = strings.TrimSpace(typed)
	if len(typed) > maxEmailBytes {
		return Name{}, refuse("email", "too_long", maxEmailBytes)
	}
	if err := check("email", typed, "required,visible,unbroken"); err != nil {
		return Name{}, err
	}
	local, domain, _ := strings.Cut(typed, "@")
	domain, err := idna.Lookup.ToASCII(domain)
	// Quotes and a final dot would give one mailbox a second spelling.
	if err != nil || strings.HasSuffix(domain, ".") || strings.Contains(local, `"`) {
		return Name{}, refuse("email", "invalid_format", 0)
	}
	key := norm.NFC.String(strings.ToLower(norm.NFC.String(local))) + "@" + domain
	if len(key) > maxEmailBytes {
		return Name{}, refuse("email", "too_long", maxEmailBytes)
	}
	if err := check("email", key, "email"); err != nil {
		return Name{}, err
	}
	return Name{Typed: typed, Key: key}, nil
}
