package models

import (
	"net/url"
	"strings"
)

// Profile is what an account shows in public. Every field may be empty.
type Profile struct {
	DisplayName string
	Bio         string
	Website     string
}

// Browsers send a text area's line breaks as CRLF, and count each as one character.
var lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// ParseProfile trims a typed profile and applies the typing rules. Its error has
// CodeInvalid.
func ParseProfile(typed Profile) (Profile, error) {
	profile := Profile{
		DisplayName: strings.TrimSpace(typed.DisplayName),
		Bio:         strings.TrimSpace(lineBreaks.Replace(typed.Bio)),
		Website:     strings.TrimSpace(typed.Website),
	}
	err := Invalid(
		check("display_name", profile.DisplayName, "max=80,line"),
		check("bio", profile.Bio, "max=1000,paragraphs"),
		checkWebsite(profile.Website),
	)
	if err != nil {
		return Profile{}, err
	}
	return profile, nil
}

func checkWebsite(website string) *FieldError {
	refusal := check("website", website, "omitempty,max=2000,unbroken,http_url,has_host")
	if refusal != nil && refusal.Limit == 0 && !isUnbroken(website) {
		refusal.Reason = "website_space.invalid_format"
	}
	return refusal
}

// hasHost refuses "https://:443", which http_url lets through.
func hasHost(website string) bool {
	address, err := url.Parse(website)
	return err == nil && address.Hostname() != ""
}
