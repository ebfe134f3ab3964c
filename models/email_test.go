package models

import (
	"net/mail"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"
)

// emailOfLength returns an address whose every part is within its own limit.
func emailOfLength(bytes int) string {
	start := strings.Repeat("a", 64) + "@" + strings.Repeat(strings.Repeat("b", 60)+".", 3)
	return start + strings.Repeat("c", bytes-len(start))
}

func TestAcceptedEmails(t *testing.T) {
	for typed, key := range map[string]string{
		"ann@example.com":           "ann@example.com",
		" Ann@Example.com ":         "ann@example.com",
		"ann@example.com\r\n":       "ann@example.com",
		"a.n.n+news@example.com":    "a.n.n+news@example.com",
		"o'neil@mail.example.co.uk": "o'neil@mail.example.co.uk",
		"ann@163.example":           "ann@163.example",
		"ann@BÜCHER.example":        "ann@xn--bcher-kva.example",
		"ann@xn--bcher-kva.example": "ann@xn--bcher-kva.example",
		"ann@ｅｘａｍｐｌｅ。com":           "ann@example.com",
		"RENE\u0301@example.com":    "ren\u00e9@example.com",
		"张伟@例子.中国":                  "张伟@xn--fsqu00a.xn--fiqs8s",
		emailOfLength(254):          emailOfLength(254),
	} {
		want := Name{Typed: strings.TrimSpace(typed), Key: key}
		if got, refusal := ParseEmail(typed); got != want {
			t.Errorf("%q: got %q (%v), want %q", typed, got, refusal, want)
		}
	}
}

func TestRefusedEmails(t *testing.T) {
	for reason, addresses := range map[Reason][]string{
		"email.required": {"", "  "},
		"email.too_long": {
			emailOfLength(255),
			strings.Repeat("a", 1<<20),
			"ann@" + strings.Repeat("ü.", 40) + "example", // short as typed, and long in its IDNA form
		},
		"email.invisible_characters": {
			"ann@example.com\r\nBcc: eve@example.com", "ann\n@example.com", "ann\u2028@example.com",
			"ann\u200b@example.com", "ann@exam\u00adple.com", "ann\x00@example.com",
		},
		"email.invalid_format": {
			"ann", "ann@", "@example.com", "ann@example", "ann@@example.com", "ann@bob@example.com",
			"a nn@example.com", "a\u00a0nn@example.com", "ann@example..com", ".ann@example.com", "a..nn@example.com",
			"ann@example.com.", "ann@example.com。", `"ann"@example.com`, "Ann <ann@example.com>", "<ann@example.com>",
			"ann(home)@example.com", "ann@example.com,bob@example.com", "ann@[192.0.2.1]", "ann@-example.com",
			"ann@example,com", "mailto:ann@example.com", "ann\xff@example.com",
		},
	} {
		for _, typed := range addresses {
			_, refusal := ParseEmail(typed)
			wantRefusal(t, typed, refusal, reason)
		}
	}
}

func TestEverySpellingOfAnEmailHasOneKey(t *testing.T) {
	likely := rapid.StringMatching(`([a-zA-Z0-9.+'_İΣßé\x{301}]{1,6}|[\pL\pP]{1,3})@([a-zA-Z0-9üÜßς-]{1,5}|\pL{1,2})\.(com|COM|中国)`)
	accepted := 0
	rapid.Check(t, func(t *rapid.T) {
		email, refusal := ParseEmail(rapid.OneOf(likely, likely, rapid.String()).Draw(t, "typed"))
		if refusal != nil {
			wantMessage(t, *refusal)
			return
		}
		accepted++
		for _, spelling := range []string{email.Key, " " + email.Typed + "\n", norm.NFD.String(email.Typed)} {
			if again, refusal := ParseEmail(spelling); again.Key != email.Key {
				t.Errorf("%+q has the key %+q (%v), want %+q", spelling, again.Key, refusal, email.Key)
			}
		}
		// Mail goes to the address as typed, so a header must read it as just that.
		if parsed, err := mail.ParseAddress(email.Typed); err != nil || *parsed != (mail.Address{Address: email.Typed}) {
			t.Errorf("as a header it reads %v (%v)", parsed, err)
		}
	})
	if accepted < 200 {
		t.Errorf("only %d addresses were accepted: the property was hardly tried", accepted)
	}
}
