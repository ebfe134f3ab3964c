package store

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"roster/internal/stored"
	"roster/models"
)

var (
	grantAddScript    = newScript("require_ready", "lib_claims", "lib_grants", "grant_add")
	grantReadScript   = newScript("require_ready", "lib_claims", "grant_read")
	grantListScript   = newScript("require_ready", "lib_claims", "grant_list")
	grantRemoveScript = newScript("require_ready", "lib_claims", "grant_remove")
)

// GrantKind tells sessions from the links in mail.
type GrantKind string

// The kinds of grant.
const (
	Sessions GrantKind = "sessions"
	Links    GrantKind = "links"
)

func (k GrantKind) prefix() string { return stored.Tag + string(k) + ":" }

// Grant is what a token allows. It holds until it expires, and only while its
// account has the same id and stamp. Grants are not backed up.
type Grant struct {
	// ID is the hash of the token, which is never stored.
	ID        string `json:"-"`
	AccountID string `json:"account"`
	Stamp     string `json:"stamp"`
	// Created and Expires are Unix seconds.
	Created int64 `json:"created"`
	Expires int64 `json:"expires"`

	// UserAgent and Address say where a session was started.
	UserAgent string `json:"agent,omitempty"`
	Address   string `json:"address,omitempty"`
	// HostKey is the hash of a session's second secret, if subdomains see its token.
	HostKey string `json:"host_key,omitempty"`
	// TwoStep is set if a session began with a code or a passkey.
	TwoStep bool `json:"two_step,omitzero"`
	// Passkey is that passkey's id, and PasskeyUsed is in Unix seconds.
	Passkey     string `json:"passkey,omitempty"`
	PasskeyUsed int64  `json:"passkey_used,omitzero"`

	// Purpose is what a link is for.
	Purpose string `json:"purpose,omitempty"`
	// EmailKey is the account's address when the link was made.
	EmailKey string `json:"email,omitempty"`
	// NewEmail is the address that a link confirms. Such a link ends those to
	// another address, which may be mistyped.
	NewEmail string `json:"new_email,omitempty"`
	// Asked is when NewEmail was asked for, in Unix milliseconds.
	Asked int64 `json:"asked,omitzero"`
	// Language is that of the link's mail.
	Language string `json:"language,omitempty"`
	// Next is the address to go to once a link is used.
	Next string `json:"next,omitempty"`
}

func (g Grant) holdsFor(account *models.Account) bool {
	ended, _ := g.end()
	return ended == "" && g.AccountID == account.ID && g.Stamp == account.Stamp && time.Now().Unix() < g.Expires
}

// fits is false for a session that a change of factors has ended. The commit removes
// those too, but a rollback of Redis would bring them back.
func (g Grant) fits(passkeys stored.SkimmedPasskeys, totp *stored.TOTP) bool {
	return (g.Passkey == "" || passkeys.Has(g.Passkey)) && (g.TwoStep || totp == nil || totp.SetUpBy == g.ID)
}

// end reads the id "<how>:<former id>" of a link that has ended. For any other grant, both are "".
func (g Grant) end() (how stored.LinkEnd, formerID string) {
	for _, how := range []stored.LinkEnd{stored.LinkUsed, stored.LinkCancelled} {
		if id, found := strings.CutPrefix(g.ID, string(how)+":"); found {
			return how, id
		}
	}
	return "", ""
}

// AddGrant stores a grant for the account with the canonical name. It reports
// false, and stores nothing, if that account no longer has the grant's id and stamp.
// An account keeps its newest 100 grants of each kind.
func (s *Store) AddGrant(ctx context.Context, kind GrantKind, name string, grant Grant) (bool, error) {
	return s.addGrant(ctx, kind, name, grant, "", "")
}

// AddSession is [Store.AddGrant] for an account that must not have changed at all since it was read.
func (s *Store) AddSession(ctx context.Context, account stored.Account, session Grant) (bool, error) {
	return s.addGrant(ctx, Sessions, account.UsernameKey, session, "", account.Version.String())
}

func (s *Store) addGrant(ctx context.Context, kind GrantKind, name string, grant Grant, reservation, version string) (bool, error) {
	reply, err := s.run(ctx, grantAddScript, grantKeys(kind, name), grant.ID, stored.Encode(grant), reservation, version)
	return len(reply) > 0, err
}

// Grant returns a grant with its account, which may have another name by now. The
// account is nil if the grant does not hold.
func (s *Store) Grant(ctx context.Context, kind GrantKind, name, id string) (Grant, *models.Account, error) {
	reply, err := s.runRead(ctx, grantReadScript, grantKeys(kind, name), id, stored.AccountPrefix, kind.prefix())
	if err != nil || len(reply) == 0 {
		return Grant{}, nil, err
	}
	account, passkeys, err := stored.ParseAccountSkimming(cmp.Or(reply[2], name), reply[0])
	if err != nil {
		return Grant{}, nil, err
	}
	grant, err := decodeGrant(id, reply[1])
	if err != nil || !grant.holdsFor(&account.Account) || kind == Sessions && !grant.fits(passkeys, account.Details.TOTP) {
		return Grant{}, nil, err
	}
	return grant, &account.Account, nil
}

// Grants lists the grants that hold for an account, in no order.
func (s *Store) Grants(ctx context.Context, kind GrantKind, account models.Account) ([]Grant, error) {
	grants, err := s.allGrants(ctx, kind, account.UsernameKey)
	return slices.DeleteFunc(grants, func(grant Grant) bool {
		return !grant.holdsFor(&account) || strings.HasPrefix(grant.ID, reservationPrefix)
	}), err
}

// allGrants includes reservations and ended links. If a rename has moved a grant with one
// of the ids, it lists those of the account's new name.
func (s *Store) allGrants(ctx context.Context, kind GrantKind, name string, ids ...string) ([]Grant, error) {
	args := []any{kind.prefix()}
	for _, id := range ids {
		args = append(args, id)
	}
	reply, err := s.run(ctx, grantListScript, grantKeys(kind, name), args...)
	if err != nil {
		return nil, err
	}
	var grants []Grant
	for pair := range slices.Chunk(reply, 2) {
		grant, err := decodeGrant(pair[0], pair[1])
		if err != nil {
			return nil, err
		}
		grants = append(grants, grant)
	}
	return grants, nil
}

// RemoveGrant ends a grant, if it exists.
func (s *Store) RemoveGrant(ctx context.Context, kind GrantKind, name, id string) error {
	return s.endGrants(ctx, grantRemoveScript, grantKeys(kind, name), id, kind.prefix())
}

// endGrants runs a script whose work a promotion must not undo.
func (s *Store) endGrants(ctx context.Context, script script, keys []string, args ...any) error {
	remove := func() error {
		_, err := s.write(ctx, script, keys, args...)
		return err
	}
	if !s.awaitReplica {
		return remove()
	}
	// The backup has no grants, so this can only wait for the replicas that are there.
	state, err := s.State(ctx, stored.Progress{})
	if err != nil {
		return err
	}
	if err := remove(); err != nil || state.Online == 0 {
		return err
	}
	return s.reachReplica(ctx, state.Epoch, state.Online)
}

func grantKeys(kind GrantKind, name string) []string {
	return []string{stored.StateKey, accountKey(name), kind.prefix() + name, stored.ClaimsKey, stored.MovedPrefix + name}
}

func decodeGrant(id, encoded string) (Grant, error) {
	grant, err := decodeJSON[Grant]("a session or link", encoded)
	grant.ID = id
	return grant, err
}
