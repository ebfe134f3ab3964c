package totp

import (
	"bytes"
	"encoding/base64"
	"image/png"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"
)

var rfcSecret = Secret("12345678901234567890")

// These are the SHA-1 rows of RFC 6238, appendix B. A code of six digits is the end of one of eight.
func TestRFC6238Vectors(t *testing.T) {
	for seconds, eightDigits := range map[int64]string{
		59: "94287082", 1111111109: "07081804", 1111111111: "14050471",
		1234567890: "89005924", 2000000000: "69279037", 20000000000: "65353130",
	} {
		if step, right := rfcSecret.Check(Code(eightDigits[2:]), time.Unix(seconds, 0), 0); !right || step != seconds/30 {
			t.Errorf("at %d: got step %d and %t", seconds, step, right)
		}
	}
}

func TestACodeCountsOneStepEitherWayAndOnce(t *testing.T) {
	const code, madeAt = "005924", 1234567890 // the first second of its step
	for offset, want := range map[int64]bool{-31: false, -30: true, 0: true, 59: true, 60: false} {
		if _, right := rfcSecret.Check(code, time.Unix(madeAt+offset, 0), 0); right != want {
			t.Errorf("%d s later: got %t", offset, right)
		}
	}
	for lastUsed, want := range map[int64]bool{madeAt/30 - 1: true, madeAt / 30: false, madeAt/30 + 1: false} {
		if _, right := rfcSecret.Check(code, time.Unix(madeAt, 0), lastUsed); right != want {
			t.Errorf("after step %d: got %t", lastUsed, right)
		}
	}
}

func TestCodesAsPeopleTypeThem(t *testing.T) {
	for _, typed := range []string{"123456", "123 456", " 123-456\n", "123\u00a0456", "１２３　４５６", "\u200b123456"} {
		if code := ParseCode(typed); code != "123456" || !code.IsFromApp() {
			t.Errorf("%q is read as %q", typed, code)
		}
	}
	want := ParseCode("BOIAAAAA-CCCCCC27").RecoveryHash("ann")
	for _, typed := range []string{"boiaaaaa-cccccc27", "BOIAAAAACCCCCC27", "BOIAAAAA – CCCCCC27 ", "801AAAAA-CCCCCC27"} {
		if code := ParseCode(typed); code.RecoveryHash("ann") != want || code.IsFromApp() || code.RecoveryHash("bob") == want {
			t.Errorf("%q is read as %q", typed, code)
		}
	}
}

func TestRecoveryCodesAreStoredAsHashes(t *testing.T) {
	shown, hashes := NewRecoveryCodes("ann")
	if distinct := slices.Compact(slices.Sorted(slices.Values(shown))); len(distinct) != 10 {
		t.Fatalf("got %v", shown)
	}
	for i, code := range shown {
		if hashes[i] != ParseCode(code).RecoveryHash("ann") || strings.Contains(strings.ToUpper(hashes[i]), code[:halfLength]) {
			t.Errorf("%s is stored as %s", code, hashes[i])
		}
	}
}

func TestSetUpHasOneColonInItsLabel(t *testing.T) {
	setUp, err := rfcSecret.SetUp("Chess: A&B/C?", "王芳")
	if err != nil {
		t.Fatal(err)
	}
	uri, err := url.Parse(setUp.URI())
	if err != nil || uri.Path != "/Chess  A&B/C?:王芳" || uri.Query().Get("issuer") != "Chess  A&B/C?" || uri.Query().Get("secret") != "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ" {
		t.Errorf("got %s (%v)", setUp.URI(), err)
	}
}

func TestTheLongestNamesFitAQRCode(t *testing.T) {
	setUp, err := NewSecret().SetUp(strings.Repeat("站", 60), strings.Repeat("王", 32))
	if err != nil {
		t.Fatal(err)
	}
	picture, err := setUp.QRCode()
	if err == nil {
		_, err = png.Decode(bytes.NewReader(picture))
	}
	if err != nil {
		t.Error(err)
	}
}

func mustKeys(t *testing.T, typed ...string) Keys {
	t.Helper()
	keys, err := ParseKeys(typed...)
	if err != nil {
		t.Fatal(err)
	}
	return keys
}

func TestTheFirstKeySealsAndAllOpen(t *testing.T) {
	older, newer := NewKey(), NewKey()
	sealed := mustKeys(t, older, newer).Seal(rfcSecret, "ann")
	if opened, err := mustKeys(t, newer, older).Open(sealed, "ann"); err != nil || !bytes.Equal(opened, rfcSecret) || bytes.Contains(sealed, rfcSecret) {
		t.Errorf("got %q (%v)", opened, err)
	}
	if _, err := mustKeys(t, newer).Open(sealed, "ann"); err == nil {
		t.Error("the second key has sealed")
	}
	if _, err := mustKeys(t, older).Open(sealed, "bob"); err == nil {
		t.Error("the secret opens for another account")
	}
}

func TestKeysAsGeneratorsWriteThem(t *testing.T) {
	key := bytes.Repeat([]byte{0xfb, 0xff}, keyBytes/2)
	sealed := mustKeys(t, base64.StdEncoding.EncodeToString(key)).Seal(rfcSecret, "ann")
	for _, typed := range []string{base64.RawURLEncoding.EncodeToString(key), " " + base64.URLEncoding.EncodeToString(key) + "\r\n"} {
		if _, err := mustKeys(t, "", typed).Open(sealed, "ann"); err != nil {
			t.Errorf("%q: %v", typed, err)
		}
	}
	for _, typed := range []string{"not base64!", base64.StdEncoding.EncodeToString(key[:16])} {
		if _, err := ParseKeys(NewKey(), typed); err == nil || !strings.Contains(err.Error(), "key 2") || strings.Contains(err.Error(), typed) {
			t.Errorf("%q: %v", typed, err)
		}
	}
}
