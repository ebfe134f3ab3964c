package handlers

import (
	"cmp"
	"maps"
	"net/url"

	"github.com/gin-gonic/gin"

	"roster/internal/accounts"
)

// pageLocale prefers the visitor's choice to Accept-Language.
func (s *server) pageLocale(c *gin.Context) *locale {
	return cmp.Or(s.chosenLocale(c), s.locales.accepted(c.Request))
}

// chosenLocale is that of the language switch, now or earlier, or nil.
func (s *server) chosenLocale(c *gin.Context) *locale {
	return cmp.Or(s.switchedLocale(c), s.locales.tagged(cookieValue(c, languageCookie)))
}

func (s *server) switchedLocale(c *gin.Context) *locale {
	return s.locales.tagged(pageQuery(c.Request.URL).Get("lang"))
}

// keepLanguage runs before any page, so that the choice outlives a redirect too.
func (s *server) keepLanguage(c *gin.Context) {
	if switched := s.switchedLocale(c); switched != nil {
		s.setCookie(c, languageCookie, switched.Tag, languageLifetime)
	}
}

func (s *server) pageCaller(c *gin.Context) accounts.Caller {
	caller := s.callerIn(s.pageLocale(c), c.Request)
	caller.SharesToken = s.CookieDomain != ""
	if s.chosenLocale(c) != nil {
		caller.ChosenLanguage = caller.Language
	}
	return caller
}

// On a page with a form, the language switch is one of that form's buttons. That
// is the only way to keep what was typed without a script.
func isLanguageSwitch(c *gin.Context) bool { return posted(c, "switch_language") != "" }

// orLanguageSwitch shows a form again, and does not carry it out, if the switch sent it.
func (s *server) orLanguageSwitch(submit, show handler) handler {
	return func(c *gin.Context) error {
		switch {
		case !isLanguageSwitch(c):
			return submit(c)
		case posted(c, "username")+posted(c, "email")+posted(c, "login")+posted(c, "code")+posted(c, "account") != "":
			return show(c)
		}
		// There is nothing to keep, and Back works better on a page that was not posted.
		return s.redirect(c, withInvitation(withNext(s.own(c.FullPath()), s.next(c)), invitationToken(c)))
	}
}

type languageLink struct{ Tag, Name, URL string }

// OtherLanguages leads to this page in each other language.
func (v *view) OtherLanguages() []languageLink {
	var links []languageLink
	for _, other := range v.locales {
		if other == v.Locale || v.Path == "" {
			continue
		}
		query := url.Values{"lang": {other.Tag}}
		maps.Copy(query, v.query)
		if v.Next != "" && !v.HasForm {
			query.Set("next", v.Next)
		}
		if v.Token != "" {
			query.Set("token", v.Token)
		}
		if v.Invitation != "" && !v.HasForm {
			query.Set("invite", v.Invitation)
		}
		links = append(links, languageLink{other.Tag, other.Name, v.Path + "?" + query.Encode()})
	}
	return links
}
