package input

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"roster/models"
)

var stacked = "a" + strings.Repeat("\u0301", 8)

func reasonOf(_ models.Name, refusal *models.FieldError) models.Reason {
	if refusal == nil {
		return ""
	}
	return refusal.Reason
}

func TestNewNamesAndEmails(t *testing.T) {
	for typed, want := range map[string]models.Reason{
		"ann": "", "Nguyễn": "", "လျှို့": "",
		"": "username.required", "Admin": models.UsernameReserved, stacked: "username_accents.invalid_characters",
	} {
		if got := reasonOf(Username(typed)); got != want {
			t.Errorf("%+q: got %q, want %q", typed, got, want)
		}
	}
	for _, local := range []string{"Kate", "Ünal", "RENE\u0301", "ılgaz", "straße", "ΟΔΟΣ", "张伟"} {
		if got := reasonOf(Email(local + "@example.com")); got != "" {
			t.Errorf("%+q: got %q", local, got)
		}
	}
	for _, local := range []string{"\u212aate", "İan", "I\u0307an", "\u212bsa", "\u2126mega"} {
		typed := local + "@example.com"
		if got, stored := reasonOf(Email(typed)), reasonOf(models.ParseEmail(typed)); got != "email_letter.invalid_format" || stored != "" {
			t.Errorf("%+q: got %q as a new address, and %q as a stored one", local, got, stored)
		}
	}
}

func TestNewProfiles(t *testing.T) {
	for typed, want := range map[models.Profile][]models.Reason{
		{}: nil,
		{DisplayName: "👩\u200d💻", Bio: "བསྒྲུབས Việt", Website: "https://example.com/@ann"}: nil,
		{DisplayName: "\u200d"}:                          {"display_name_blank.invalid_characters"},
		{DisplayName: "\u3164 \u2800\u0301"}:             {"display_name_blank.invalid_characters"},
		{DisplayName: strings.Repeat("\u200d", 81)}:      {"display_name.too_long"},
		{Bio: "a" + strings.Repeat("\u0301\u200d", 8)}:   {"bio_accents.invalid_characters"},
		{Website: "https://bank.example@evil.example/"}:  {"website_user.invalid_format"},
		{DisplayName: stacked, Website: "https://a b.c"}: {"website_space.invalid_format", "display_name_accents.invalid_characters"},
	} {
		var got []models.Reason
		_, err := Profile(typed)
		if invalid, ok := errors.AsType[*models.Error](err); ok {
			for _, field := range invalid.Fields {
				if got = append(got, field.Reason); field.Detail() == "" {
					t.Errorf("%s has no message", field.Reason)
				}
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%+q: got %q, want %q", typed, got, want)
		}
	}
}
