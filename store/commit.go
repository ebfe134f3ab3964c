package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"roster/internal/stored"
	"roster/models"
)

var commitScript = newScript("require_ready", "lib_claims", "lib_grants", "lib_outbox", "lib_rename", "commit")

// Holder is a holding of a name's lock. A write is refused with models.CodeBusy
// unless the fence's key still has the fence's value.
type Holder interface {
	Fence() (key, value string)
}

// Commit saves a change, its event and its mail in one step, or none of them. It
// fails with models.CodeUsernameTaken, models.CodeEmailTaken, models.CodeInvalidToken
// if the link to spend is gone, stored.CodeInviteRequired if the invitation is, or
// models.CodeBusy if the lock was taken over or the account is no longer as it was
// read. It waits for no replica.
func (s *Store) Commit(ctx context.Context, holder Holder, commit stored.Commit) (stored.Position, error) {
	lockKey, lockValue := holder.Fence()
	position, _, err := s.runCommits(ctx, "locked", ownKeys(lockKey, commit), lockValue, commit)
	return position, err
}

// Obstacle is why an account was not imported. The zero value means that it was.
type Obstacle struct {
	// NameHolder has the name, or is nil. For a name that is held after a rename,
	// only its UsernameKey is set.
	NameHolder *models.Account
	EmailTaken bool
	// IDUsed is set if any account, even a deleted one, has had the id.
	IDUsed bool
}

// CommitNew creates, in one step, those of the accounts that nothing is in the way
// of. It needs no lock: it changes no account, and a sign-up that holds a name's
// lock checks again as it commits. It returns the newest position in the record.
func (s *Store) CommitNew(ctx context.Context, accounts []stored.Account, mode stored.ImportMode) ([]Obstacle, stored.Position, error) {
	commits, event := make([]stored.Commit, len(accounts)), mode.By
	event.Type, event.Actor = stored.Created, cmp.Or(event.Actor, stored.ByImport)
	for i, account := range accounts {
		if mode.Revive { // the deletion ended these
			account.Details.Admin, account.Details.FormerNames = false, nil
		}
		commits[i] = stored.Commit{After: account, Event: event}
	}
	position, outcomes, err := s.runCommits(ctx, string(stored.Encode(mode)), ownKeys(LockPrefix, stored.Commit{}), "", commits...)
	if err != nil {
		return nil, position, err
	}
	obstacles := make([]Obstacle, len(accounts))
	for i, outcome := range outcomes {
		switch claim, claimed := strings.CutPrefix(outcome, "CLAIMED "); {
		case outcome == "USERNAMETAKEN":
			obstacles[i].NameHolder = &models.Account{UsernameKey: accounts[i].UsernameKey}
		case !claimed:
			obstacles[i].NameHolder, err = parseColumns(accounts[i].UsernameKey, outcome)
		case stored.ClaimKind(claim) == stored.EmailClaim:
			obstacles[i].EmailTaken = true
		case stored.ClaimKind(claim) == stored.IDClaim:
			obstacles[i].IDUsed = true
		default:
			err = models.Unavailable(stored.ErrDamaged)
		}
		if err != nil {
			return nil, position, err
		}
	}
	return obstacles, position, nil
}

// ownKeys are those that only a commit under a lock uses. An import touches none of them.
func ownKeys(lockKey string, commit stored.Commit) []string {
	name := commit.After.UsernameKey
	return []string{lockKey, stored.SessionsPrefix + name, stored.LinksPrefix + name, stored.ReceiptPrefix + name, stored.InvitationPrefix + commit.SpendInvitation}
}

func (s *Store) runCommits(ctx context.Context, mode string, own []string, lockValue string, commits ...stored.Commit) (stored.Position, []string, error) {
	keys := append([]string{stored.StateKey, stored.ChangesKey, stored.ClaimsKey, stored.OutboxKey, stored.OutboxDueKey}, own...)
	args := []any{mode, lockValue}
	for _, commit := range commits {
		commit.Event.ID = rand.Text()
		// Every way to confirm an email passes here, and so does every import.
		if commit.After.EmailVerified || commit.Event.Actor == stored.ByImport {
			commit.After.Details.NeverConfirmed = false
		}
		keys = append(keys, accountKey(commit.After.UsernameKey))
		if commit.FormerLock != "" {
			for _, prefix := range []string{stored.AccountPrefix, LockPrefix, stored.SessionsPrefix, stored.LinksPrefix, stored.ReceiptPrefix, stored.MovedPrefix} {
				keys = append(keys, prefix+commit.Before.UsernameKey)
			}
		}
		args = append(args, stored.Encode(planOf(commit)), commit.After.Body(), stored.Encode(commit.Event))
	}
	var last stored.Position
	reply, err := s.write(ctx, commitScript, keys, args...)
	if err != nil {
		return last, nil, err
	}
	err = last.UnmarshalText([]byte(reply[0]))
	return last, reply[1:], err
}

// plan is a commit as commit.lua reads it.
type plan struct {
	// ID is the event's.
	ID    string       `json:"id"`
	Name  string       `json:"name"`
	Moves stored.Moves `json:"moves"`
	// Read is the account as it was read, or nil for a new one.
	Read    *identity `json:"read,omitzero"`
	Deletes bool      `json:"deletes,omitzero"`
	// FormerLock is set if the account moves to another key.
	FormerLock string `json:"former_lock,omitzero"`
	// NewName means that the name must not be held for another account.
	NewName bool `json:"new_name,omitzero"`
	// Unlike and NewID are claims that no other account may have.
	Unlike []stored.ClaimKey `json:"unlike,omitzero"`
	NewID  stored.ClaimKey   `json:"new_id,omitzero"`

	EndsSessions bool         `json:"ends_sessions,omitzero"`
	EndsPasskey  string       `json:"ends_passkey,omitzero"`
	EndsLinks    bool         `json:"ends_links,omitzero"`
	KeepSession  string       `json:"keep_session,omitzero"`
	SpendLink    string       `json:"spend_link,omitzero"`
	Invited      bool         `json:"invited,omitzero"`
	Receipt      string       `json:"receipt,omitzero"`
	Mail         []queuedMail `json:"mail,omitzero"`
}

type identity struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Version string `json:"version"`
}

func planOf(commit stored.Commit) plan {
	before, after := commit.Before, commit.After
	p := plan{ID: commit.Event.ID, Name: after.UsernameKey, Deletes: after.Deleted, KeepSession: commit.KeepSession, SpendLink: commit.SpendLink, Receipt: commit.Receipt}
	p.Invited = commit.SpendInvitation != ""
	p.Moves.Replace(before, after)
	if commit.IsSignUp {
		p.NewID = stored.IDClaim.Of(after.ID)
	}
	renames := commit.Event.Type == stored.Renamed
	p.FormerLock, p.NewName = commit.FormerLock, commit.FormerLock != "" || commit.Event.Type == stored.Created
	if commit.IsSignUp || renames {
		p.Unlike = slices.DeleteFunc(stored.LookAlikes(models.Name{Typed: after.Username, Key: after.UsernameKey}), func(key stored.ClaimKey) bool {
			return renames && key == stored.NameClaim.Of(before.UsernameKey)
		})
	}
	if before != nil {
		p.Read = &identity{before.ID, before.UsernameKey, before.Version.String()}
		endsAll := after.Deleted || after.Stamp != before.Stamp
		p.EndsSessions, p.EndsPasskey = endsAll || commit.EndSessions, commit.EndPasskeySessions
		p.EndsLinks = endsAll || after.EmailKey != before.EmailKey
	}
	for _, mail := range commit.Mail {
		p.Mail = append(p.Mail, queued(mail))
	}
	return p
}
