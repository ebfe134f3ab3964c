package password

import (
	"crypto/pbkdf2"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/crypto/argon2"
	"golang.org/x/crypto/bcrypt"
	"golang.org/x/crypto/scrypt"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func bcryptOf(password string) string {
	return string(must(bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)))
}

// foreignHashes writes the password's hash as each other system does.
func foreignHashes(password string) map[string]string {
	raw, padded := base64.RawStdEncoding.EncodeToString, base64.StdEncoding.EncodeToString
	dotted := func(b []byte) string { return strings.ReplaceAll(raw(b), "+", ".") }
	typed, salt, textSalt := []byte(password), []byte("\xfb\xef\xbe sixteen bytes"), "pinchOfSalt"
	twoLanes := "$argon2id$v=19$m=32,t=2,p=2$" + raw(salt) + "$" + raw(argon2.IDKey(typed, salt, 2, 32, 2, 16))
	return map[string]string{
		"bcrypt 2a":            bcryptOf(password),
		"bcrypt 2b":            "$2b" + bcryptOf(password)[3:],
		"bcrypt 2y":            "$2y" + bcryptOf(password)[3:],
		"Spring bcrypt":        "{bcrypt}" + bcryptOf(password),
		"Django bcrypt":        "bcrypt$" + bcryptOf(password),
		"Django bcrypt_sha256": "bcrypt_sha256$" + bcryptOf(fmt.Sprintf("%x", sha256.Sum256(typed))),
		"argon2i":              "$argon2i$v=19$m=16,t=3,p=1$" + raw(salt) + "$" + raw(argon2.Key(typed, salt, 3, 16, 1, 32)),
		"argon2id":             twoLanes,
		"argon2id, reordered":  strings.Replace(twoLanes, "t=2,p=2", "p=2,t=2", 1),
		"Django argon2":        "argon2" + twoLanes,
		"Spring argon2":        "{argon2}" + twoLanes,
		"scrypt":               "$scrypt$ln=4,r=8,p=2$" + raw(salt) + "$" + raw(must(scrypt.Key(typed, salt, 16, 8, 2, 32))),
		"Django scrypt":        "scrypt$16$" + textSalt + "$8$2$" + padded(must(scrypt.Key(typed, []byte(textSalt), 16, 8, 2, 64))),
		"passlib sha1":         "$pbkdf2$9$" + dotted(salt) + "$" + dotted(must(pbkdf2.Key(sha1.New, password, salt, 9, 20))),
		"passlib sha256":       "$pbkdf2-sha256$9$" + dotted(salt) + "$" + dotted(must(pbkdf2.Key(sha256.New, password, salt, 9, 32))),
		"passlib sha512":       "$pbkdf2-sha512$9$" + dotted(salt) + "$" + dotted(must(pbkdf2.Key(sha512.New, password, salt, 9, 64))),
		"Django sha1":          "pbkdf2_sha1$9$" + textSalt + "$" + padded(must(pbkdf2.Key(sha1.New, password, []byte(textSalt), 9, 20))),
		"Django sha256":        "pbkdf2_sha256$9$" + textSalt + "$" + padded(must(pbkdf2.Key(sha256.New, password, []byte(textSalt), 9, 32))),
	}
}

func TestForeignHashesSignInAndAreUpgraded(t *testing.T) {
	h := NewHasher(cheap)
	for _, password := range []string{composed, decomposed} {
		for name, hash := range foreignHashes(password) {
			if err := CheckHash(hash); err != nil {
				t.Errorf("%s: %v", name, err)
				continue
			}
			if got := mustVerify(t, h, password+"x", hash); got != (Match{}) {
				t.Errorf("%s, wrong password: %+v", name, got)
			}
			match := mustVerify(t, h, password, hash)
			if !match.OK || mustVerify(t, h, composed, match.Upgraded) != (Match{OK: true}) {
				t.Errorf("%s of %+q: %+v", name, password, match)
			}
		}
	}
}

func TestForeignArgon2idAtOurOwnParameters(t *testing.T) {
	h := NewHasher(cheap)
	match := mustVerify(t, h, decomposed, newArgon2id(decomposed, cheap))
	if !match.OK || !mustVerify(t, h, composed, match.Upgraded).OK {
		t.Errorf("got %+v", match)
	}
}

func TestNoUpgradeFromAPasswordThatMayNotBeTheOwners(t *testing.T) {
	long := strings.Repeat("0123456789", 8)
	for _, c := range []struct {
		name, hash, typed string
		upgraded          bool
	}{
		{"71 bytes", bcryptOf(long[:71]), long[:71], true},
		{"72 bytes", bcryptOf(long[:72]), long[:72], false},
		{"a typo past 72 bytes", bcryptOf(long[:72]), long + "typo", false},
		{"bcrypt repeats its input", bcryptOf("abc"), "abc\x00abc", false},
		{"PBKDF2 pads", foreignHashes("abc")["Django sha256"], "abc\x00", false},
		{"scrypt pads", foreignHashes("abc")["scrypt"], "abc\x00", false},
		{"digested first", "bcrypt_sha256$" + bcryptOf(fmt.Sprintf("%x", sha256.Sum256([]byte(long)))), long, true},
	} {
		if match := mustVerify(t, NewHasher(cheap), c.typed, c.hash); !match.OK || (match.Upgraded != "") != c.upgraded {
			t.Errorf("%s: %+v", c.name, match)
		}
	}
}

func TestCheckHash(t *testing.T) {
	const key = "c2VjcmV0c2VjcmV0c2VjcmV0"
	const tail = "$c2FsdHNhbHQ$" + key
	bcryptTail := strings.Repeat("c2VjcmV0", 7)[:53]
	for hash, want := range map[string]string{
		"$2b$15$" + bcryptTail:                                     "",
		"$2b$16$" + bcryptTail:                                     "past the cap",
		"$2b$03$" + bcryptTail:                                     "malformed",
		"$2b$10$" + bcryptTail[1:]:                                 "malformed",
		"$2b$10$" + bcryptTail + "x":                               "malformed",
		"$2b$10$!" + bcryptTail[1:]:                                "malformed",
		"$2x$10$" + bcryptTail:                                     "unknown format",
		"$argon2id$v=19$m=262144,t=4,p=16" + tail:                  "",
		"$argon2id$v=19$m=262145,t=1,p=1" + tail:                   "past the cap",
		"$argon2id$v=19$m=262144,t=5,p=1" + tail:                   "past the cap",
		"$argon2id$v=19$m=8,t=65,p=1" + tail:                       "past the cap",
		"$argon2id$v=19$m=256,t=1,p=17" + tail:                     "past the cap",
		"$argon2id$v=19$m=8,t=1,p=256" + tail:                      "malformed",
		"$argon2id$v=19$m=8,t=0,p=1" + tail:                        "malformed",
		"$argon2id$v=19$m=8,t=1,p=1,keyid=1" + tail:                "malformed",
		"$argon2id$v=19$m=8,t=1,p=1$c2FsdA$":                       "malformed",
		"$argon2id$v=19$m=8,t=1,p=1$c2FsdA$c2Vj":                   "malformed",
		"$argon2id$v=19$m=8":                                       "malformed",
		"$argon2i$m=8,t=1,p=1" + tail:                              "version 16",
		"argon2$argon2i$v=16$m=8,t=1,p=1" + tail:                   "version 16",
		"$argon2d$v=19$m=8,t=1,p=1" + tail:                         "unknown format",
		"$scrypt$ln=18,r=8,p=4" + tail:                             "",
		"$scrypt$ln=19,r=8,p=1" + tail:                             "past the cap",
		"$scrypt$ln=18,r=8,p=5" + tail:                             "past the cap",
		"$scrypt$ln=1,r=33,p=1" + tail:                             "past the cap",
		"$scrypt$ln=1,r=1,p=17" + tail:                             "past the cap",
		"$scrypt$ln=64,r=8,p=1" + tail:                             "malformed",
		"scrypt$1000$salt$8$1$" + key:                              "malformed",
		"pbkdf2_sha256$5000000" + tail:                             "",
		"pbkdf2_sha256$5000001" + tail:                             "past the cap",
		"pbkdf2_sha256$0" + tail:                                   "malformed",
		"pbkdf2_sha1$1000" + tail + key:                            "malformed",
		"pbkdf2_sha256$1$" + strings.Repeat("s", 1000) + "$" + key: "longer than 1024",
		"md5$salt$" + key:                                          "unknown format",
		key:                                                        "unknown format",
		"":                                                         "unknown format",
	} {
		got := fmt.Sprint(CheckHash(hash))
		if want == "" && got != "<nil>" || !strings.Contains(got, want) || strings.Contains(got, "c2Vj") {
			t.Errorf("%.60s: got %s, want %q", hash, got, want)
		}
	}
}

// Whatever passes CheckHash must be checkable at sign-in.
func TestEveryCutOfAHashIsRefusedOrUsable(t *testing.T) {
	h := NewHasher(cheap)
	for name, hash := range foreignHashes(composed) {
		for end := range len(hash) {
			if CheckHash(hash[:end]) == nil && mustVerify(t, h, "wrong", hash[:end]).OK {
				t.Errorf("%s cut at %d matches a wrong password", name, end)
			}
		}
	}
}
