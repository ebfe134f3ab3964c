package stored

import (
	"time"

	"roster/models"
)

// CodeInviteRequired is for a sign-up whose invitation is missing, spent or expired.
const CodeInviteRequired models.Code = "invite_required"

// ErrNoInvitation is that refusal.
var ErrNoInvitation error = &models.Error{
	Code: CodeInviteRequired, Detail: "Sign-up is by invitation. The invitation is missing, has been used or has expired.",
}

// Invitation lets people sign up while sign-up is by invitation. Like a session, it
// is stored under its token's hash, and is not backed up.
type Invitation struct {
	// ID is the token's hash. It is set only in a listing.
	ID string `json:"-"`
	// Email, if it is set, is the only address that may use it. It is as typed.
	Email string `json:"email,omitzero"`
	// Uses counts the sign-ups that are left.
	Uses int `json:"uses"`
	// Expires is in Unix milliseconds. It is text, so that a script can write it back unchanged.
	Expires int64 `json:"expires,string"`
}

// Holds reports whether the invitation can be used now. commit.lua checks the same.
func (i Invitation) Holds() bool { return i.Uses > 0 && time.Now().UnixMilli() < i.Expires }
