package handlers

import (
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"

	"roster/internal/profiles"
	"roster/internal/stored"
)

var profileFields = []profiles.Field{profiles.DisplayName, profiles.Bio, profiles.Website}

// shownPrefix starts the name of a hidden field with a digest of what a profile's
// field showed at first. Only the fields that differ from that are saved.
const shownPrefix = "shown_"

func profileValues(profile publicProfile) url.Values {
	values := url.Values{}
	for field, text := range map[profiles.Field]string{
		profiles.DisplayName: profile.DisplayName, profiles.Bio: profile.Bio, profiles.Website: profile.Website,
	} {
		values.Set(string(field), text)
		values.Set(shownPrefix+string(field), stored.Digest(text))
	}
	return values
}

func changedProfileFields(c *gin.Context) map[profiles.Field]string {
	changed := map[profiles.Field]string{}
	for _, field := range profileFields {
		name := string(field)
		text := strings.ReplaceAll(posted(c, name), "\r\n", "\n")
		if c.Request.PostForm.Has(name) && stored.Digest(text) != posted(c, shownPrefix+name) {
			changed[field] = text
		}
	}
	return changed
}
