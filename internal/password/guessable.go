package password

import (
	"hash/maphash"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/trustelem/zxcvbn/frequency"

	"roster/models"
)

// guessable says whether a folded password is common or a pattern; "" means
// neither. It uses zxcvbn's lists but not its estimator, which takes milliseconds.
func guessable(password string) models.Reason {
	// Spaces or dashes between the characters add nothing, as in "1 2 3 4". If
	// few letters are left without them, they were the password.
	bare := lettersAndDigits(password)
	if 3*utf8.RuneCountInString(bare) < utf8.RuneCountInString(password) {
		bare = password
	}
	switch {
	case isPattern(password):
		return models.PasswordPattern
	case isCommon(password), isCommon(repeatedUnit(password)), isListed(bare):
		return models.PasswordCommon
	case isPattern(bare):
		return models.PasswordPattern
	}
	return ""
}

// isPattern counts a repeat as no better than what it repeats.
func isPattern(text string) bool {
	const minUnitLength = 8
	unit := repeatedUnit(text)
	return isRuns(text) || unit != text && (utf8.RuneCountInString(unit) < minUnitLength || isRuns(unit))
}

// commonPasswords takes in the lists of words and names too: zxcvbn keeps each
// entry in only one, so its passwords lack the likes of "basketball". It is built
// at first use, and of digests, which the garbage collector need not scan.
var commonPasswords = sync.OnceValue(func() map[uint64]struct{} {
	set := make(map[uint64]struct{}, 100_000)
	for _, list := range frequency.FrequencyLists {
		for _, password := range list {
			set[maphash.String(digestSeed, password)] = struct{}{}
		}
	}
	return set
})

var digestSeed = maphash.MakeSeed()

var lookAlikes = strings.NewReplacer("@", "a", "4", "a", "3", "e", "1", "i", "0", "o", "$", "s", "5", "s")

func isListed(text string) bool {
	_, listed := commonPasswords()[maphash.String(digestSeed, text)]
	return listed
}

// isCommon reports whether the password, without the punctuation around it, is
// on the list, or is a listed one joined to another, to a run or to a few digits.
func isCommon(password string) bool {
	const maxBytes = 40 // few entries are longer than half of this
	core := strings.TrimFunc(password, isFiller)
	if len(core) > maxBytes {
		return false
	}
	plain := lookAlikes.Replace(core) // byte for byte, so the offsets agree
	listed := func(from, to int) bool {
		return isListed(core[from:to]) || plain[from:to] != core[from:to] && isListed(plain[from:to])
	}
	if isListed(password) || listed(0, len(core)) {
		return true
	}
	for cut := 1; cut < len(core); cut++ {
		head, tail := listed(0, cut), listed(cut, len(core))
		if head && (tail || isPadding(core[cut:])) || tail && isPadding(core[:cut]) {
			return true
		}
	}
	return false
}

// isPadding recognises what people add to reach a minimum length.
func isPadding(text string) bool {
	const maxDigits = 4
	text = strings.TrimFunc(text, isFiller)
	return len(text) <= maxDigits && strings.Trim(text, "0123456789") == "" || isRuns(text)
}

// repeatedUnit returns the shortest start of text that, written twice or more,
// gives text. The last copy may be cut short. Without one, it returns text.
func repeatedUnit(text string) string {
	for size := 1; size <= (len(text)+1)/2; size++ {
		if size < len(text) && strings.HasPrefix(text, text[size:]) {
			return text[:size]
		}
	}
	return text
}

// neighbours says which characters are next to each other in the alphabet or on a keyboard.
var neighbours = func() (table [utf8.RuneSelf][utf8.RuneSelf]bool) {
	for _, line := range []string{
		"abcdefghijklmnopqrstuvwxyza", "01234567890-=", "~!@#$%^&*()_+",
		"qwertyuiop[]", "asdfghjkl;'", "zxcvbnm,./", "azertyuiop", "qsdfghjklm", "qwertzuiop", "yxcvbnm",
		"1qaz2wsx3edc4rfv5tgb6yhn7ujm8ik,9ol.0p;/", "1q2w3e4r5t6y7u8i9o0p",
	} {
		for i := 1; i < len(line); i++ {
			table[line[i-1]][line[i]], table[line[i]][line[i-1]] = true, true
		}
	}
	return table
}()

// isRuns reports whether text is a few long runs, such as "aaaa", "4321" or "qwerty".
func isRuns(text string) bool {
	const maxRuns, minMeanLength = 4, 4
	runs, length := 0, 0
	var previous rune
	for _, r := range text {
		continues := r == previous || r < utf8.RuneSelf && previous < utf8.RuneSelf && neighbours[previous][r]
		if length == 0 || !continues {
			if runs++; runs > maxRuns {
				return false
			}
		}
		previous = r
		length++
	}
	return length >= runs*minMeanLength
}
