package stored

import (
	"context"
	"time"
)

// ChallengeLife is how long a person has between the two requests of a [Challenge].
const ChallengeLife = 15 * time.Minute

// ChallengeKind says what a challenge is for. It counts for nothing else.
type ChallengeKind string

// The kinds of challenge.
const (
	PasskeySignUp ChallengeKind = "sign-up"
	PasskeySignIn ChallengeKind = "sign-in"
	PasskeyToAdd  ChallengeKind = "add"
	// SecondStep is a right password that waits for its code.
	SecondStep ChallengeKind = "step"
	// TOTPSetUp is a new secret that waits for its first code.
	TOTPSetUp ChallengeKind = "set-up"
)

// Challenge is what Roster remembers while a person looks at a passkey prompt or types
// a code. It holds no lock and reserves no name. It is not backed up.
type Challenge struct {
	// Nonce is what a passkey has to sign.
	Nonce     string `json:"nonce,omitzero"`
	AccountID string `json:"account,omitzero"`
	Stamp     string `json:"stamp,omitzero"`
	// TwoStep is set if whoever asked to add a factor had passed the second step.
	TwoStep bool `json:"two_step,omitzero"`
	// Sealed is the secret of a TOTPSetUp.
	Sealed []byte `json:"sealed,omitzero"`
	// SignUp is the form of a PasskeySignUp.
	SignUp SignUp `json:"sign_up,omitzero"`
}

// SignUp is what somebody gives for a new account, apart from a way to sign in.
type SignUp struct {
	// Username and Email are as typed.
	Username string `json:"username"`
	Email    string `json:"email"`
	// InvitationID is the hash of the invitation's token.
	InvitationID string `json:"invitation,omitzero"`
	// Terms are those that the form showed, and Next is kept with the verification link.
	Terms Terms  `json:"terms,omitzero"`
	Next  string `json:"next,omitzero"`
}

// Challenges keeps each challenge under the hash of its token. Like [Outbox], it is
// an interface so that package store need not export it.
type Challenges interface {
	// Put replaces any challenge with that kind and token.
	Put(ctx context.Context, kind ChallengeKind, token string, challenge Challenge) error
	// Peek returns nil for a challenge that is unknown, has expired or has been taken.
	Peek(ctx context.Context, kind ChallengeKind, token string) (*Challenge, error)
	// Take is Peek, and ends the challenge for all but this taker. A request that is
	// sent again gives the same taker.
	Take(ctx context.Context, kind ChallengeKind, token, taker string) (*Challenge, error)
}
