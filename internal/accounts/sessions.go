package accounts

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"slices"
	"strings"
	"time"

	"roster/internal/limits"
	"roster/internal/stored"
	"roster/models"
	"roster/store"
)

const (
	sessionLife       = 30 * 24 * time.Hour
	maxUserAgentBytes = 200
	// passkeyFreshness is how long a sign-in with a passkey stands in for a password.
	passkeyFreshness = 10 * time.Minute
)

var errUnauthenticated = failure(models.CodeUnauthenticated, "Sign in first. The session is missing, has expired or was ended.")

// SignedIn is a session, with its account as of the same instant.
type SignedIn struct {
	Token     string
	ExpiresAt time.Time
	Account   models.Account
	// NewHostKey is set by StartSession for a caller who shares the token. Subdomains'
	// apps see that token, so it only says who is signed in. All else needs this key too.
	NewHostKey string
	// TwoStep is set if the session began with a code or a passkey.
	TwoStep bool

	hostKeyHash string
	passkeyUsed int64
	// passkeyID is that of the passkey with which it began, for as long as the account has that.
	passkeyID string
}

func signedIn(token string, grant store.Grant, account models.Account) SignedIn {
	return SignedIn{
		Token: token, ExpiresAt: time.Unix(grant.Expires, 0).UTC(), Account: account,
		TwoStep: grant.TwoStep, hostKeyHash: grant.HostKey, passkeyUsed: grant.PasskeyUsed, passkeyID: grant.Passkey,
	}
}

// PasskeyFreshFor says for how much longer an account with no password can make a sensitive change.
func (s SignedIn) PasskeyFreshFor() time.Duration {
	return max(0, time.Until(time.Unix(s.passkeyUsed, 0).Add(passkeyFreshness)))
}

// hasPresentFactor is false for a two-step session whose factor has been removed since. That
// may have been a stranger's, added with a stolen password and removed to leave no trace.
// Turning codes on ends all other sessions, so theirs cannot be from an earlier app.
func (s SignedIn) hasPresentFactor(account stored.Account) bool {
	return s.TwoStep && (s.passkeyID != "" || account.Details.TOTP != nil)
}

// IsShared reports whether subdomains see the session's token.
func (s SignedIn) IsShared() bool { return s.hostKeyHash != "" }

// HasHostKey reports whether a key is that of a shared session.
func (s SignedIn) HasHostKey(key string) bool { return stored.Digest(key) == s.hostKeyHash }

// Proof shows that a caller has an account's password or passkey: by a sign-in, a
// sign-up or a reset. Only this package can make one.
type Proof struct {
	account stored.Account
	// twoStep is set by a code or a passkey.
	twoStep bool
	// passkeyID and passkeyUsed are zero for a password.
	passkeyID   string
	passkeyUsed time.Time
}

// Account returns the account as it was when the proof was made.
func (p Proof) Account() models.Account { return p.account.Account }

// admits says why the proof is not enough for the account as it is now, or returns nil.
func (p Proof) admits(account stored.Account) error {
	switch {
	case account.Disabled:
		return errDisabled
	case account.ID != p.account.ID || account.Stamp != p.account.Stamp:
		return errCredentials
	case p.passkeyID != "" && account.Details.PasskeyIndex(p.passkeyID) < 0:
		return errUnknownPasskey
	case account.Details.TOTP != nil && !p.twoStep:
		return errCodeRequired
	}
	return nil
}

// StartSession issues every session, so a check that is made here has no way round it.
// It fails with CodeRequired if the proof lacks the account's second step.
func (s *Service) StartSession(ctx context.Context, caller Caller, proof Proof) (_ SignedIn, err error) {
	defer func() { s.logRefusal(caller, signInFailed, proof.account.ID, err) }()
	account := &proof.account
	if err := proof.admits(*account); err != nil {
		return SignedIn{}, err
	}
	if account.PasswordHash != "" {
		if err := s.limits.Trust(ctx, guessSubject(account.Account), limits.Network(caller.Address)); err != nil {
			return SignedIn{}, err
		}
	}
	for {
		token, hostKey := stored.NewToken(account.UsernameKey), ""
		grant := proof.grant(caller, token)
		if caller.SharesToken {
			hostKey = rand.Text()
			grant.HostKey = stored.Digest(hostKey)
		}
		added, err := s.store.AddSession(ctx, *account, grant)
		if err != nil {
			return SignedIn{}, err
		}
		if added {
			s.logSecurity(caller, signedInEvent, account.ID, slog.Bool("two_step", proof.twoStep))
			session := signedIn(token, grant, proof.Account())
			session.NewHostKey = hostKey
			return session, nil
		}
		// The account changed while the proof was checked. It may have turned codes on,
		// lost this passkey, or got a new password or name.
		if account, err = s.accountByID(ctx, account.ID); account == nil {
			return SignedIn{}, cmp.Or(err, errCredentials)
		}
		if err := proof.admits(*account); err != nil {
			return SignedIn{}, err
		}
	}
}

func (p Proof) grant(caller Caller, token string) store.Grant {
	now := time.Now()
	grant := store.Grant{
		ID: stored.Digest(token), AccountID: p.account.ID, Stamp: p.account.Stamp, Created: now.Unix(), Expires: now.Add(sessionLife).Unix(),
		UserAgent: strings.ToValidUTF8(caller.UserAgent[:min(len(caller.UserAgent), maxUserAgentBytes)], ""), Address: caller.address(),
		TwoStep: p.twoStep,
	}
	if p.passkeyID != "" {
		grant.Passkey, grant.PasskeyUsed = p.passkeyID, p.passkeyUsed.Unix()
	}
	return grant
}

// sessionPermit holds while the session does, and while the password that
// confirmOwner checked is still the account's.
func (s *Service) sessionPermit(me SignedIn) permit {
	return permit{me.Account, errUnauthenticated, func(ctx context.Context, current stored.Account) error {
		if current.Stamp != me.Account.Stamp {
			return errUnauthenticated
		}
		_, err := s.Authenticate(ctx, me.Token)
		return err
	}}
}

// Authenticate fails with CodeUnauthenticated or CodeUnavailable.
func (s *Service) Authenticate(ctx context.Context, token string) (SignedIn, error) {
	grant, account, err := s.redeem(ctx, store.Sessions, token)
	if err != nil {
		return SignedIn{}, err
	}
	if account == nil {
		return SignedIn{}, errUnauthenticated
	}
	return signedIn(token, grant, *account), nil
}

// Sessions lists an account's sessions, newest first.
func (s *Service) Sessions(ctx context.Context, me SignedIn) ([]models.Session, error) {
	grants, err := s.store.Grants(ctx, store.Sessions, me.Account)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(grants, func(a, b store.Grant) int { return cmp.Or(cmp.Compare(b.Created, a.Created), cmp.Compare(a.ID, b.ID)) })
	current := stored.Digest(me.Token)
	sessions := make([]models.Session, len(grants))
	for i, grant := range grants {
		sessions[i] = models.Session{
			ID: grant.ID, Current: grant.ID == current, UserAgent: grant.UserAgent, Address: grant.Address,
			CreatedAt: time.Unix(grant.Created, 0).UTC(), ExpiresAt: time.Unix(grant.Expires, 0).UTC(),
		}
	}
	return sessions, nil
}

// EndSession ends one of the account's own sessions, or fails with CodeNotFound.
func (s *Service) EndSession(ctx context.Context, me SignedIn, id string) error {
	_, owner, err := s.store.Grant(ctx, store.Sessions, me.Account.UsernameKey, id)
	if err != nil {
		return err
	}
	if owner == nil || owner.ID != me.Account.ID {
		return failure(models.CodeNotFound, "There is no such session.")
	}
	return s.store.RemoveGrant(ctx, store.Sessions, me.Account.UsernameKey, id)
}

// SignOut ends the caller's session.
func (s *Service) SignOut(ctx context.Context, me SignedIn) error {
	return s.store.RemoveGrant(ctx, store.Sessions, me.Account.UsernameKey, stored.Digest(me.Token))
}
