package models

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func fieldsOf(err error) []FieldError {
	if known, ok := errors.AsType[*Error](err); ok && known.Code == CodeInvalid {
		return known.Fields
	}
	return nil
}

func TestProfileTextStaysAsTyped(t *testing.T) {
	for _, profile := range []Profile{
		{},
		{DisplayName: "<script>alert(1)</script>", Bio: "=1+1\n\n\t'; DROP TABLE profiles; --"},
		{DisplayName: "👩\u200d💻 张伟 ❤\ufe0f", Bio: "می\u200cخواهم"},
		{DisplayName: strings.Repeat("张", 80), Bio: strings.Repeat("😀", 1000)},
		{Website: "http://example.com"},
		{Website: "HTTPS://Example.com:8443/a%20b?c=d&e#f"},
		{Website: "https://例子.中国/张伟"},
	} {
		if got, err := ParseProfile(profile); got != profile || err != nil {
			t.Errorf("%q became %q (%v)", profile, got, err)
		}
	}
}

func TestProfileFromABrowserIsTidied(t *testing.T) {
	got, err := ParseProfile(Profile{" Ann ", strings.Repeat("a\r\n", 499) + "\rb\r\n", " https://example.com\n"})
	want := Profile{"Ann", strings.Repeat("a\n", 499) + "\nb", "https://example.com"}
	if got != want {
		t.Errorf("got %q (%v), want %q", got, err, want)
	}
}

func TestRefusedProfiles(t *testing.T) {
	for reason, profiles := range map[Reason][]Profile{
		"display_name.too_long":           {{DisplayName: strings.Repeat("a", 81)}},
		"display_name.invalid_characters": {{DisplayName: "Ann\nLee"}, {DisplayName: "Ann\u2028Lee"}, {DisplayName: "Ann\x1b[2J"}, {DisplayName: "Ann\xff"}},
		"bio.too_long":                    {{Bio: strings.Repeat("a", 1001)}},
		"bio.invalid_characters":          {{Bio: "a\x00b"}, {Bio: "a\xffb"}},
		"website.too_long":                {{Website: "https://example.com/" + strings.Repeat("a", 2000)}},
		"website.invalid_format": {
			{Website: "javascript:alert(1)"}, {Website: "JavaScript://example.com/%0aalert(1)"},
			{Website: "data:text/html,hello"}, {Website: "ftp://example.com"}, {Website: "//example.com"}, {Website: "example.com"},
			{Website: "https://"}, {Website: "https://:443"}, {Website: "https:example.com"},
		},
		"website_space.invalid_format": {
			{Website: "java\tscript:alert(1)"}, {Website: "https://example.com/a b"}, {Website: "https://example.com/\u202egnp.exe"},
		},
	} {
		for _, profile := range profiles {
			_, err := ParseProfile(profile)
			if fields := fieldsOf(err); len(fields) != 1 {
				t.Errorf("%+q: got %v, want %s", profile, err, reason)
			} else {
				wantRefusal(t, profile.DisplayName+profile.Bio+profile.Website, &fields[0], reason)
			}
		}
	}
}

func TestProfileErrorsComeAllAtOnce(t *testing.T) {
	_, err := ParseProfile(Profile{strings.Repeat("a", 81), "\x00", "javascript:alert(1)"})
	want := []FieldError{
		{"display_name", "display_name.too_long", 80},
		{"bio", "bio.invalid_characters", 0},
		{"website", "website.invalid_format", 0},
	}
	if got := fieldsOf(err); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSavingAProfileAgainChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		profile, err := ParseProfile(Profile{
			DisplayName: rapid.StringN(0, 4, -1).Draw(t, "display name"),
			Bio:         rapid.StringOf(rapid.RuneFrom([]rune("a张 \t\r\n"))).Draw(t, "bio"),
			Website:     rapid.StringMatching(` ?(https?://[a-z]{1,3}.{0,2})?`).Draw(t, "website"),
		})
		for _, field := range fieldsOf(err) {
			wantMessage(t, field)
		}
		if again, err := ParseProfile(profile); again != profile || err != nil {
			t.Errorf("%q became %q (%v)", profile, again, err)
		}
	})
}
