package transfer

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"roster/models"
)

// The tests that start a whole instance are in another package, since the service imports this one.
type Exported = exported

const BatchRows, MaxDetailsBytes, Argon2Hash = batchRows, maxDetailsBytes, argon2Hash

var WantRows, NewExported = wantRows, newExported

// AwkwardText is rich in what CSV, JSON and spreadsheets treat specially.
func AwkwardText(pieces ...string) *rapid.Generator[string] {
	pieces = append(pieces, "=", "+", "-", "@", "＝", "'", `"`, ",", ";", " ", `\`, `\N`, "NULL", "<", "a", "1", "e\u0301", "张", "🦆")
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 12), func(parts []string) string {
		return strings.TrimSpace(strings.Join(parts, ""))
	})
}

func TestARehearsalIsBoundedAndSaysSo(t *testing.T) {
	notes := 0
	r := newRehearsal(2, func(string) { notes++ })
	var got []verdict
	for _, name := range []string{"a", "b", "c", "c", "a"} {
		got = append(got, r.judge(entry{account: models.Account{UsernameKey: name, EmailKey: name}}, created))
	}
	if !slices.Equal(got, []verdict{created, created, created, created, alreadyThere}) || notes != 1 {
		t.Errorf("got %v and %d notes", got, notes)
	}
}

func TestGuardingFormulasLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, text := range rapid.SliceOfN(AwkwardText("\n", "\t", "'=", "'"), 50, 50).Draw(t, "texts") {
			if got := unguardFormulas(guardFormulas(text)); got != text {
				t.Fatalf("%q became %q", text, got)
			}
		}
	})
}
