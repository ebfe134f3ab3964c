package handlers_test

import (
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/nicksnyder/go-i18n/v2/i18n"
	"github.com/pelletier/go-toml/v2"

	"roster/internal/apptest"
	"roster/models"
	"roster/templates"
)

func isChinese(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return unicode.Is(unicode.Han, r) })
}

func messagesOf(t *testing.T, tag string) map[string]string {
	path := "locales/" + tag + ".toml"
	source, err := templates.Files.ReadFile(path)
	must(t, err)
	file, err := i18n.ParseMessageFileBytes(source, path, map[string]i18n.UnmarshalFunc{"toml": toml.Unmarshal})
	must(t, err)
	messages := map[string]string{}
	for _, message := range file.Messages {
		messages[message.ID] = message.Other
	}
	return messages
}

// messageUse matches an id where a template or the Go code asks for its message.
var messageUse = regexp.MustCompile(`\b(?:t |counted[ (]|text\(|notice = )"(\w+\.\w+)"`)

func usedMessages(t *testing.T) map[string]bool {
	used := map[string]bool{}
	for pattern, files := range map[string]fs.FS{"*.go": os.DirFS("."), "*.html": templates.Files, "pages/*": templates.Files} {
		names, err := fs.Glob(files, pattern)
		must(t, err)
		for _, name := range names {
			source, err := fs.ReadFile(files, name)
			must(t, err)
			for _, match := range messageUse.FindAllSubmatch(source, -1) {
				used[string(match[1])] = true
			}
		}
	}
	// The console keeps ids in tables, and hands them to the pages.
	names, err := filepath.Glob("../internal/console/*.go")
	must(t, err)
	for _, name := range names {
		source, err := os.ReadFile(name)
		must(t, err)
		for _, match := range regexp.MustCompile(`"((?:action|event|notice)\.\w+)"`).FindAllSubmatch(source, -1) {
			used[string(match[1])] = true
		}
	}
	return used
}

func TestNoTranslationIsMissingOrUnused(t *testing.T) {
	t.Parallel()
	english, chinese, used := messagesOf(t, "en"), messagesOf(t, "zh-CN"), usedMessages(t)
	for _, reason := range models.Reasons() {
		id := "reason." + string(reason)
		used[id] = true
		english[id] = strings.ReplaceAll(models.FieldError{Reason: reason, Limit: 9876}.Detail(), "9876", "{{.}}")
	}

	for tag, messages := range map[string]map[string]string{"en": english, "zh-CN": chinese} {
		for id := range used {
			if messages[id] == "" {
				t.Errorf("%s lacks %s", tag, id)
			}
		}
		for id := range maps.Keys(messages) {
			if !used[id] {
				t.Errorf("%s has %s, which nothing uses", tag, id)
			}
		}
	}

	placeholder := regexp.MustCompile(`{{.*?}}`)
	placeholders := func(text string) []string { return slices.Sorted(slices.Values(placeholder.FindAllString(text, -1))) }
	for id, text := range chinese {
		if !isChinese(text) || !slices.Equal(placeholders(text), placeholders(english[id])) {
			t.Errorf("%s: %q does not translate %q", id, text, english[id])
		}
	}
}

func TestLanguageFollowsTheBrowser(t *testing.T) {
	t.Parallel()
	stranger := visit(t, apptest.Start(t, apptest.Embedded(t)).URL)

	for accepted, want := range map[string]string{
		"":                        "en",
		"en-GB,en;q=0.9,zh;q=0.8": "en",
		"fr":                      "en",
		";;=":                     "en",
		"zh":                      "zh-CN",
		"zh-CN,zh;q=0.9,en;q=0.8": "zh-CN",
		"zh-Hans-SG":              "zh-CN",
		"zh-HK":                   "zh-CN",
		"zh-TW,en;q=0.9":          "zh-CN",
		"zh-TW,zh;q=0.9":          "zh-CN",
		"fr,en;q=0.2,zh;q=0.5":    "zh-CN",
	} {
		browser := stranger.with("Accept-Language", accepted)
		refused := browser.post("/signup", fields{"password": "short"}).is(422, "15").hasHeader("Content-Language", want)
		refused.element("lang", want)
		for _, text := range []string{
			textOf(refused.element("id", "password-note")),
			browser.get("/api/v1/usernames/a").is(http.StatusOK, `"reason":"too_short"`).source,
			browser.with("Content-Type", "application/json").send("POST", "/api/v1/accounts", "{}").is(422).source,
		} {
			if isChinese(text) != (want == "zh-CN") {
				t.Errorf("%q got %s", accepted, text)
			}
		}
	}
}

func TestLanguageSwitchIsRememberedAndReachesMail(t *testing.T) {
	t.Parallel()
	s := startSite(t, apptest.Embedded(t))
	ann := visit(t, s.URL).with("Accept-Language", "en")

	ann.get("/signup").switchTo("zh-CN", nil).is(http.StatusOK, "创建账号")
	ann.get("/signin?lang=klingon").is(http.StatusOK, "忘记密码")
	ann.post("/signup", details("ann")).leadsTo("/account").is(http.StatusOK, "账号已创建")
	mail := s.mail.Wait(t, "ann@example.com")
	if !isChinese(mail.Subject) {
		t.Errorf("the mail's subject is %q", mail.Subject)
	}

	verify := ann.get(regexp.MustCompile(`/verify\S+`).FindString(mail.Text)).is(http.StatusOK, "验证邮箱")
	verify.switchTo("en", nil).submit("/verify", nil).leadsTo("/account").is(http.StatusOK, "is confirmed")
}
