package profiles

import (
	"strconv"
	"strings"

	"roster/models"
)

// A cached profile is "<bytes of name> <bytes of bio> <name><bio><website>",
// which a hit decodes without allocating.

func encode(p models.Profile) string {
	return strconv.Itoa(len(p.DisplayName)) + " " + strconv.Itoa(len(p.Bio)) + " " + p.DisplayName + p.Bio + p.Website
}

func decode(text string) (models.Profile, bool) {
	nameDigits, text, _ := strings.Cut(text, " ")
	bioDigits, text, ok := strings.Cut(text, " ")
	name, nameErr := strconv.ParseUint(nameDigits, 10, 32)
	bio, bioErr := strconv.ParseUint(bioDigits, 10, 32)
	if !ok || nameErr != nil || bioErr != nil || name+bio > uint64(len(text)) {
		return models.Profile{}, false
	}
	return models.Profile{DisplayName: text[:name], Bio: text[name : name+bio], Website: text[name+bio:]}, true
}
