package mail

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	gomail "github.com/wneessen/go-mail"

	"roster/internal/brand"
)

const link = "https://accounts.example.com/a/path/that/makes/the/line/long/verify?token=3DSECRET0123456789abcdefghijklmnop"

func mustTexts(t *testing.T) texts {
	t.Helper()
	parsed, err := parseTexts()
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestEveryLetterIsTranslated(t *testing.T) {
	all := mustTexts(t)
	if got := slices.Sorted(maps.Keys(all.languages)); !slices.Equal(got, []string{"en", "zh-CN"}) {
		t.Fatalf("languages: %v", got)
	}
	for language, set := range all.languages {
		for _, english := range all.languages["en"].Templates() {
			if name := english.Name(); name != "en.tmpl" && set.Lookup(name) == nil {
				t.Errorf("%s lacks %s", language, name)
			}
		}
		const ownLine, newEmail, lifetime = "\r\n" + link + "\r\n", "new@example.com", " 45 "
		for kind, wanted := range map[Kind][]string{
			Verify: {ownLine, lifetime}, Reset: {ownLine, lifetime}, ConfirmNewEmail: {ownLine, lifetime},
			EmailChangeAsked: {ownLine, newEmail}, UndoEmailChange: {ownLine, newEmail, lifetime},
			PasswordChanged: {ownLine}, EmailChanged: nil, AccountDeleted: nil, FactorsRemoved: nil,
			PasskeyAdded: {ownLine}, PasskeyRemoved: {ownLine}, TOTPEnabled: {ownLine}, TOTPDisabled: {ownLine},
			RecoveryCodeUsed: {ownLine}, RecoveryCodesReplaced: {ownLine},
		} {
			letter, err := all.render(Letter{Kind: kind, Language: language, Username: "ann", Link: link, NewEmail: newEmail, ValidFor: 45 * time.Minute}, site{})
			subject, body := letter.subject, letter.text
			if err != nil {
				t.Errorf("%s %s: %v", language, kind, err)
			}
			for _, want := range append(wanted, "ann") {
				if !strings.Contains(body, want) {
					t.Errorf("%s %s lacks %q:\n%s", language, kind, want, body)
				}
			}
			if hasButton := strings.Contains(letter.html, `<a href="`+link+`"`); hasButton != slices.Contains(wanted, ownLine) {
				t.Errorf("%s %s has the HTML part:\n%s", language, kind, letter.html)
			}
			for _, text := range []string{subject, body} {
				if chinese := strings.ContainsFunc(text, func(r rune) bool { return unicode.Is(unicode.Han, r) }); chinese != (language == "zh-CN") {
					t.Errorf("%s %s is in the wrong language: %s", language, kind, text)
				}
			}
		}
	}
}

func TestUsersTextStaysTextInHTML(t *testing.T) {
	letter, err := mustTexts(t).render(Letter{Kind: UndoEmailChange, Link: link, NewEmail: "a&lt;'<b>@example.com"}, site{})
	if err != nil || !strings.Contains(letter.html, "a&amp;lt;&#39;&lt;b&gt;@example.com") {
		t.Errorf("got %s (%v)", letter.html, err)
	}
}

func TestTheSenderIsTheSite(t *testing.T) {
	own := brand.Brand{SiteName: `Fern, "Moss" & Co`, SupportEmail: "help@example.com"}
	for config, want := range map[Config]string{
		{}:                                  `"Roster" <roster@localhost> []`,
		{From: "a@example.com"}:             `<a@example.com> []`,
		{From: "a@example.com", Brand: own}: `"Fern, \"Moss\" & Co" <a@example.com> [<help@example.com>]`,
		{From: "Desk <a@example.com>", Brand: own}: `"Desk" <a@example.com> [<help@example.com>]`,
	} {
		config.BaseURL = baseURL
		c, err := newCourier(config)
		if err != nil {
			t.Fatal(err)
		}
		message, err := c.composer.compose(Letter{Kind: AccountDeleted, To: "ann@example.com", Link: link})
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(message.GetFrom()[0], message.GetAddrHeader(gomail.HeaderReplyTo)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestLifetimeIsInWords(t *testing.T) {
	for _, c := range []struct {
		language string
		validFor time.Duration
		want     string
	}{
		{"en", time.Hour, "for 1 hour."},
		{"en", 24 * time.Hour, "for 24 hours."},
		{"en", 72 * time.Hour, "for 3 days."},
		{"fr", 90 * time.Minute, "for 90 minutes."},
		{"zh-CN", time.Hour, "1 小时"},
	} {
		letter, err := mustTexts(t).render(Letter{Kind: Reset, Language: c.language, ValidFor: c.validFor}, site{})
		if err != nil || !strings.Contains(letter.text, c.want) {
			t.Errorf("want %q in %q (%v)", c.want, letter.text, err)
		}
	}
}
