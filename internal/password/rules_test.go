package password

import (
	"strings"
	"testing"

	"roster/models"
)

func TestCheck(t *testing.T) {
	const sentence = "Seven herons waded past the mill, and not one of them looked up. "
	filler := strings.Repeat(sentence, 5)
	for want, passwords := range map[models.Reason][]string{
		"": {
			"correct horse battery staple", filler[:100], filler[:15], filler[:256],
			"春天的早晨我们沿着河边慢慢走看见三只白鹭停在旧磨坊的屋顶上面",
			"🦆 ducks dislike 🌧 after all", "k7#Vq2!xLp9$Rt4w", "839204718465092", "my password is a long one",
			"margaret hamilton wrote flight code", strings.Repeat("k7#Vq2!xLp", 10),
			filler[:255] + "e\u0301", "🦆🌧🎻🧀🚲🌵🪁🐙🍋🧭🎲🦔🛶🪐🔔",
		},
		models.PasswordRequired: {""},
		models.PasswordTooShort: {filler[:14], "春天的早晨我们沿着河边慢慢走", filler[:13] + "e\u0301"},
		models.PasswordTooLong:  {filler[:257], strings.Repeat("\xff", 1<<16)},
		models.PasswordNotText:  {filler[:20] + "\xff"},
		models.PasswordCommon: {
			"passwordpassword", "PasswordPassword!", "password password", "P@ssw0rdP@ssw0rd", "password12345678",
			"iloveyouiloveyouiloveyou", "manchesterunited", "basketball2024!!", "ｐａｓｓｗｏｒｄｐａｓｓｗｏｒｄ", "123456789password",
			"p a s s w o r d", "1 2 3 4 5 6 7 8",
		},
		models.PasswordPattern: {
			"aaaaaaaaaaaaaaaa", "1234567890123456", "abcdefghijklmnop", "9876543210987654", "qwertyuiopasdfghjkl",
			"1qaz2wsx3edc4rfv", "xkxkxkxkxkxkxkxk", "aaaaaaaa11111111", strings.Repeat(" ", 15), strings.Repeat("密码", 8),
			strings.Repeat("我爱你", 5), strings.Repeat("я тебя ", 3), "3 4 5 6 7 8 9 0", "m-n-o-p-q-r-s-t", "w, e, r, t, y, u",
		},
		models.PasswordPersonal: {
			"margaret.hamilton", "Margaret Hamilton 1969", "apollo.guidance@example.com", "APOLLO.GUIDANCE!",
			"margaret.hamiltonmargaret.hamilton",
		},
	} {
		for _, password := range passwords {
			var got models.Reason
			if refusal := Check("password", password, 15, "Margaret.Hamilton", "apollo.guidance@example.com"); refusal != nil {
				got = refusal.Reason
			}
			if got != want {
				t.Errorf("%.40q: got %q, want %q", password, got, want)
			}
		}
	}
}

func TestCheckNamesTheFieldAndTheLimit(t *testing.T) {
	want := models.FieldError{Field: "new_password", Reason: models.PasswordTooShort, Limit: 8}
	if got := Check("new_password", "k7#Vq2!", 8, "", ""); got == nil || *got != want {
		t.Errorf("got %+v", got)
	}
	if got := Check("new_password", "k7#Vq2!x", 8, "", ""); got != nil {
		t.Errorf("got %+v", got)
	}
}

func BenchmarkCheck(b *testing.B) {
	for name, password := range map[string]string{
		"passphrase": "correct horse battery staple",
		"longest":    strings.Repeat("e\u0301", 250) + "herons",
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Check("password", password, 15, "margaret", "margaret@example.com")
			}
		})
	}
}
