package stored

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mtibben/confusables"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"

	"roster/models"
)

// Two names look alike if they have the same skeleton (Unicode's UTS 39). Plain
// names, whose canonical form is ASCII, are the exception: readers do tell "bum"
// from "burn", so only a capital I in place of l counts between two of those.
//
// An account has a claim for each way to read its name that differs from the name
// itself. Most names have none. These claims may have several owners, because an
// import or an earlier release may have stored a pair of look-alikes.
const (
	// lookClaim has a skeleton of a name that is not plain.
	lookClaim ClaimKind = "look"
	// plainLookClaim has a skeleton of a plain name.
	plainLookClaim ClaimKind = "plain"
	// capitalClaim has a plain name, with each capital I read as l.
	capitalClaim ClaimKind = "capital"
)

// Shared reports whether a claim of this kind may have several owners.
func (k ClaimKind) Shared() bool {
	return k == lookClaim || k == plainLookClaim || k == capitalClaim || k == FormerClaim
}

// LookAlikes lists the claims of which every look-alike of a name has at least one.
func LookAlikes(name models.Name) (keys []ClaimKey) {
	for _, skeleton := range skeletons(name) {
		keys = append(keys, lookClaim.Of(skeleton))
		if !isPlain(name) {
			keys = append(keys, plainLookClaim.Of(skeleton))
		}
	}
	if isPlain(name) {
		keys = append(keys, capitalClaim.Of(name.Key))
	}
	for _, other := range MistakenFor(name) {
		keys = append(keys, NameClaim.Of(other), FormerClaim.Of(other))
		if isPlain(name) {
			keys = append(keys, capitalClaim.Of(other))
		}
	}
	return keys
}

// MistakenFor lists the other canonical names that a name can be read as.
func MistakenFor(name models.Name) []string {
	if isPlain(name) && name.Typed == name.Key {
		return nil
	}
	var readings []string
	if !isPlain(name) {
		readings = skeletons(name)
	} else if drawn := asDrawn(name.Typed); strings.Contains(drawn, "I") {
		readings = []string{strings.ToLower(strings.ReplaceAll(drawn, "I", "l"))}
	}
	return slices.DeleteFunc(readings, func(reading string) bool { return reading == name.Key })
}

// LookAlikeClaims lists the claims that let [LookAlikes] find an account with this name.
func LookAlikeClaims(name models.Name) (claims []Claim) {
	kind := lookClaim
	if isPlain(name) {
		kind = plainLookClaim
		for _, other := range MistakenFor(name) {
			claims = append(claims, Claim{capitalClaim.Of(other), name.Key})
		}
	}
	for _, skeleton := range skeletons(name) {
		if skeleton != name.Key {
			claims = append(claims, Claim{kind.Of(skeleton), name.Key})
		}
	}
	return claims
}

func isPlain(name models.Name) bool { return utf8.RuneCountInString(name.Key) == len(name.Key) }

// skeletons covers the name in lower case and as typed, since letters may look alike
// in one case only: Cyrillic В is drawn like B, but в is not drawn like b.
func skeletons(name models.Name) []string {
	found := []string{skeleton(name.Key)}
	if isPlain(name) && name.Typed == name.Key {
		return found
	}
	// The table maps the Cyrillic ӏ to i, but most fonts draw it like l.
	found = append(found, skeleton(strings.ReplaceAll(asDrawn(name.Typed), "ӏ", "l")))
	if !isPlain(name) {
		// The skeleton of another name's capitals may be just this name's key.
		found = append(found, name.Key, skeleton(strings.Map(strokeAsI, asDrawn(name.Typed))))
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// strokeAsI reads as i what is drawn like a capital I. The table reads it as l, but
// Cyrillic ТІМ looks like TIM, and that is a spelling of "tim".
func strokeAsI(r rune) rune {
	if r != 'l' && r != '1' && confusables.Skeleton(string(r)) == "l" {
		return 'i'
	}
	return r
}

// asDrawn leaves out joiners, and gives full-width letters their usual width.
func asDrawn(typed string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Join_Control, r) {
			return -1
		}
		return r
	}, width.Fold.String(typed))
}

var asDigits = strings.NewReplacer("l", "1", "o", "0")

// skeleton is that of UTS 39, in lower case. The standard writes m as "rn", 1 as l and
// 0 as O. This spells them the way that names usually do, so that a name such as
// "emma1990" is its own skeleton, and needs no claim.
func skeleton(name string) string {
	standard := norm.NFC.String(strings.ToLower(confusables.Skeleton(name)))
	word := strings.TrimRight(standard, "lo23456789")
	number := standard[len(word):]
	if strings.ContainsAny(number, "23456789") {
		number = asDigits.Replace(number)
	}
	return strings.ReplaceAll(word, "rn", "m") + number
}
