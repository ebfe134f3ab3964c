package handlers

import (
	"net/http"
	"time"

	"github.com/nicksnyder/go-i18n/v2/i18n"
	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/language"

	"roster/internal/accounts"
	"roster/models"
	"roster/templates"
)

// The first language is the default. Each has a file in templates/locales.
var languages = []language.Tag{language.English, language.MustParse("zh-CN")}

// A locale is one language's messages and pages.
type locale struct {
	// Tag is "en" or "zh-CN", and Name is what the language calls itself.
	Tag, Name string
	localizer *i18n.Localizer
	pages     pageSet
}

// locales are in the order of languages.
type locales []*locale

func loadLocales(parsePages func(*locale) (pageSet, error)) (locales, error) {
	bundle := i18n.NewBundle(languages[0])
	bundle.RegisterUnmarshalFunc("toml", toml.Unmarshal)
	var loaded locales
	for _, tag := range languages {
		one := &locale{Tag: tag.String(), localizer: i18n.NewLocalizer(bundle, tag.String())}
		_, err := bundle.LoadMessageFileFS(templates.Files, "locales/"+one.Tag+".toml")
		if err != nil {
			return nil, err
		}
		one.Name = one.text("site.language")
		if one.pages, err = parsePages(one); err != nil {
			return nil, err
		}
		loaded = append(loaded, one)
	}
	return loaded, nil
}

// Browsers send far less, and the parser's time grows faster than its input.
const maxAcceptLanguageBytes = 512

// accepted picks the locale by Accept-Language.
func (l locales) accepted(r *http.Request) *locale {
	header := r.Header.Get("Accept-Language")
	if header == "" || len(header) > maxAcceptLanguageBytes {
		return l[0]
	}
	// Only the language counts. A matcher would give English to zh-HK, for its other script.
	wanted, _, _ := language.ParseAcceptLanguage(header)
	for _, tag := range wanted {
		for i, ours := range languages {
			if baseOf(tag) == baseOf(ours) {
				return l[i]
			}
		}
	}
	return l[0]
}

func baseOf(tag language.Tag) language.Base {
	base, _ := tag.Base()
	return base
}

// tagged returns the locale with exactly this tag, or nil.
func (l locales) tagged(tag string) *locale {
	for _, one := range l {
		if one.Tag == tag {
			return one
		}
	}
	return nil
}

// text returns a message. The values fill its {{index . 0}} and so on.
func (l *locale) text(id string, values ...string) string {
	return l.localizer.MustLocalize(&i18n.LocalizeConfig{MessageID: id, TemplateData: values})
}

func (l *locale) knows(m message) bool {
	_, err := l.localizer.Localize(&i18n.LocalizeConfig{MessageID: string(m.ID), TemplateData: m.Names})
	return err == nil
}

// counted returns the form of a message that suits count, which is its {{.}}.
func (l *locale) counted(id string, count int) string {
	return l.localizer.MustLocalize(&i18n.LocalizeConfig{MessageID: id, TemplateData: count, PluralCount: count})
}

func (l *locale) fieldMessage(field models.FieldError) string {
	if l.Tag == "en" {
		return field.Detail()
	}
	return l.counted("reason."+string(field.Reason), field.Limit)
}

func (l *locale) waitMessage(wait time.Duration) string {
	if wait >= time.Minute {
		return l.counted("problem.wait_minutes", roundUp(wait, time.Minute))
	}
	return l.counted("problem.wait_seconds", roundUp(wait, time.Second))
}

// failureMessage says on a page what went wrong, and what to do about it.
func (l *locale) failureMessage(failure *models.Error) string {
	if failure.MayHaveLanded {
		return l.text("problem.unconfirmed")
	}
	if failure.Code == models.CodeInvalid && failure.Fields != nil {
		return l.fieldMessage(failure.Fields[0])
	}
	switch failure.Code {
	case models.CodeRateLimited:
		return l.waitMessage(failure.RetryAfter)
	case models.CodeInvalidCredentials:
		if failure.RetryAfter > 0 {
			return l.text("problem.invalid_credentials") + " " + l.waitMessage(failure.RetryAfter)
		}
		return l.text("problem.invalid_credentials")
	case models.CodeAccountDisabled:
		return l.text("problem.account_disabled")
	case accounts.CodePasskeyRequired:
		return l.text("problem.passkey_required")
	case accounts.CodeTooManyPasskeys:
		return l.counted("problem.too_many_passkeys", accounts.MaxPasskeys)
	case models.CodeForbidden:
		return l.text("problem.forbidden")
	case models.CodeNotFound:
		return l.text("problem.not_found")
	case models.CodeEmailTaken:
		return l.text("problem.email_taken")
	case models.CodeInvalidToken:
		return l.text("problem.invalid_token")
	case models.CodeIdempotencyMismatch:
		return l.text("problem.idempotency_mismatch")
	case models.CodeTooLarge:
		return l.text("problem.too_large")
	case models.CodeBusy:
		return l.text("problem.busy")
	case models.CodeUnavailable:
		return l.text("problem.unavailable")
	case codeInternal:
		return l.text("problem.internal")
	}
	return l.text("problem.unreadable")
}
