package models

import (
	"errors"
	"flag"
	"os"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/secure/bidirule"
	"golang.org/x/text/secure/precis"
	"golang.org/x/text/unicode/bidi"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
	"pgregory.net/rapid"
)

// TestMain makes the properties repeatable. -rapid.seed=0 tries new inputs.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "2000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// wantRefusal also holds each reason to having a finished message.
func wantRefusal(t rapid.TB, typed string, got *FieldError, want Reason) {
	t.Helper()
	if got == nil || got.Reason != want {
		t.Errorf("%+q: got %v, want %s", typed, got, want)
		return
	}
	wantMessage(t, *got)
}

func wantMessage(t rapid.TB, refusal FieldError) {
	t.Helper()
	if refusal.Detail() == "" || strings.Contains(messages[refusal.Reason], "{limit}") != (refusal.Limit > 0) {
		t.Errorf("%+v has the message %q", refusal, refusal.Detail())
	}
}

func TestAcceptedUsernames(t *testing.T) {
	for typed, key := range map[string]string{
		"alice":                       "alice",
		"Alice":                       "alice",
		"Ａｌｉｃｅ":                       "alice",
		" Alice\t\r\n":                "alice",
		"\u00a0alice\u3000":           "alice",
		"a.b_c-9":                     "a.b_c-9",
		"ａ＿ｂ":                         "a_b",
		"42":                          "42",
		"Ren\u00e9":                   "ren\u00e9",
		"RENE\u0301":                  "ren\u00e9",
		"Straße":                      "straße",
		"Nguyễn":                      "nguyễn",
		"张伟":                          "张伟",
		"007张伟":                       "007张伟",
		"张伟Wei":                       "张伟wei",
		"山田たろうタロー":                    "山田たろうタロー",
		"佐々木":                         "佐々木",
		"ﾔﾏﾀﾞ":                        "ヤマダ",
		"김민준kim":                      "김민준kim",
		"Алиса_1":                     "алиса_1",
		"Αλίκη":                       "αλίκη",
		"हिन्दी":                      "हिन्दी",
		"สมศักดิ์":                    "สมศักดิ์",
		"محمد":                        "محمد",
		"محمد99":                      "محمد99",
		"שרה":                         "שרה",
		strings.Repeat("a", 32):       strings.Repeat("a", 32),
		strings.Repeat("𠮷", 32):       strings.Repeat("𠮷", 32),
		strings.Repeat("e\u0301", 32): strings.Repeat("\u00e9", 32),
	} {
		want := Name{Typed: strings.TrimSpace(typed), Key: key}
		if got, refusal := ParseUsername(typed); got != want {
			t.Errorf("%q: got %q (%v), want %q", typed, got, refusal, want)
		}
	}
}

func TestRefusedUsernames(t *testing.T) {
	for reason, names := range map[Reason][]string{
		"username.required":  {"", " \t\n"},
		"username.too_short": {"a", "张", "e\u0301"},
		"username.too_long":  {strings.Repeat("a", 33), strings.Repeat("张", 33), strings.Repeat("a", 1<<20)},
		"username.invisible_characters": {
			"ali\u200bce", "alice\u200d", "\ufeffalice", "ali\u00adce", "\u202ealice", "alice\ufe0f",
			"ali\u034fce", "\u3164\u3164", "ali\x00ce", "ali\nce",
		},
		"username.invalid_characters": {
			"al ice", "ann@example.com", "<script>", "{roster}", "a:b", "a/b", "a*", "o'neil", "ali😀",
			"ali\xffce", "\u0301alice", "a_\u0301b", "𝐚𝐥𝐢𝐜𝐞", "ﬁona", "x²",
		},
		"username.invalid_edge":    {"_alice", "alice.", "-alice", "..", "＿alice"},
		"username.mixed_scripts":   {"\u0430lice", "alic\u0435", "\u03bfscar", "김たろう", "张Иван", "aliمحمد"},
		"username.mixed_direction": {"1محمد", "محمد1\u0662"},
	} {
		for _, typed := range names {
			_, refusal := ParseUsername(typed)
			wantRefusal(t, typed, refusal, reason)
		}
	}
}

func TestReservedNamesInAnySpelling(t *testing.T) {
	for typed, want := range map[string]bool{"admin": true, " ROOT ": true, "Ａｄｍｉｎ": true, "admin2": false, "alice": false} {
		name, refusal := ParseUsername(typed)
		if refusal != nil || Reserved(name) != want {
			t.Errorf("%q: reserved %v (%v), want %v", typed, Reserved(name), refusal, want)
		}
	}
}

// likelyNames keeps to one script, since random text is nearly always refused.
var likelyNames = rapid.Custom(func(t *rapid.T) string {
	script := rapid.SampledFrom([]*unicode.RangeTable{
		unicode.Latin, unicode.Greek, unicode.Cyrillic, unicode.Arabic, unicode.Hebrew, unicode.Devanagari,
		unicode.Han, unicode.Katakana, unicode.Hangul, unicode.Cherokee, unicode.Georgian,
	}).Draw(t, "script")
	letter := rapid.RuneFrom(nil, script)
	return rapid.StringOfN(rapid.OneOf(letter, letter, letter, rapid.RuneFrom([]rune("_.-07\u0301\u0307"))), 2, 5, -1).Draw(t, "name")
})

func checkAcceptedNames(t *testing.T, property func(*rapid.T, Name)) {
	accepted := 0
	rapid.Check(t, func(t *rapid.T) {
		name, refusal := ParseUsername(rapid.OneOf(likelyNames, likelyNames, rapid.String()).Draw(t, "typed"))
		if refusal != nil {
			wantMessage(t, *refusal)
			return
		}
		accepted++
		property(t, name)
	})
	if accepted < 200 {
		t.Errorf("only %d names were accepted: the property was hardly tried", accepted)
	}
}

func TestUsernameKeyIsRFC8265(t *testing.T) {
	checkAcceptedNames(t, func(t *rapid.T, name Name) {
		want, err := precis.UsernameCaseMapped.String(name.Typed)
		// The RFC applies the Bidi Rule only to right-to-left text. x/text applies
		// it to all but ASCII, and so would refuse "007张伟".
		if errors.Is(err, bidirule.ErrInvalid) && bidirule.DirectionString(name.Key) == bidi.LeftToRight {
			return
		}
		if name.Key != want {
			t.Errorf("the key is %+q, want %+q (%v)", name.Key, want, err)
		}
		if length := utf8.RuneCountInString(name.Key); length < 2 || length > 32 {
			t.Errorf("the key has %d characters", length)
		}
	})
}

func TestEverySpellingOfAUsernameHasOneKey(t *testing.T) {
	checkAcceptedNames(t, func(t *rapid.T, name Name) {
		for _, spelling := range []string{name.Key, " " + name.Typed + "\n", norm.NFD.String(name.Key), width.Widen.String(name.Key)} {
			if again, refusal := ParseUsername(spelling); again.Key != name.Key {
				t.Errorf("%+q has the key %+q (%v), want %+q", spelling, again.Key, refusal, name.Key)
			}
		}
	})
}
