package stored

import (
	"strconv"
	"strings"
	"time"
)

// FormerClaim holds a name for the account that gave it up. Its owner is
// "<the account's name now>:<the end of the hold>", so a hold ends with no write.
// It is shared, since the next owner of the name may give it up too.
const FormerClaim ClaimKind = "former"

// FormerName is a canonical name that an account has given up.
type FormerName struct {
	Name string `json:"name"`
	// Until is when others may take it, in Unix seconds.
	Until int64 `json:"until"`
}

// IsHeld reports whether the name is still kept for its account.
func (f FormerName) IsHeld() bool { return time.Now().Unix() < f.Until }

func (f FormerName) claim(owner string) Claim {
	return Claim{FormerClaim.Of(f.Name), owner + ":" + strconv.FormatInt(f.Until, 10)}
}

// HeldFor reads the field of a [FormerClaim]. It returns the canonical name of the
// account for which the name is held now, or "". lib_claims.lua does the same.
func HeldFor(field string) string {
	for owner := range strings.FieldsSeq(field) {
		name, end, _ := strings.Cut(owner, ":")
		if until, _ := strconv.ParseInt(end, 10, 64); (FormerName{Until: until}).IsHeld() {
			return name
		}
	}
	return ""
}
