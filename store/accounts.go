package store

import (
	"context"
	"slices"

	"roster/internal/stored"
	"roster/models"
)

// These are the writes that other programs may call. Each is one commit.

// Create writes a new account, and keeps the receipt unless it is empty. It
// fails with models.CodeUsernameTaken or models.CodeEmailTaken.
func (s *Store) Create(ctx context.Context, holder Holder, account models.Account, receipt string) (models.Version, error) {
	return s.commitAndReplicate(ctx, holder, stored.Commit{After: stored.Account{Account: account}, Event: byProgram(stored.Created), Receipt: receipt})
}

// Edit is one change to an account.
type Edit struct {
	// Before is the account as read under the lock, and After what it becomes.
	// A new stamp ends all sessions and links, and a new email ends all links.
	Before, After models.Account
	// KeepSession is the id of a session that outlives a new stamp, or "".
	KeepSession string
	// SpendLink is the id of a link that this change uses up, or "".
	SpendLink string
}

// Update applies an edit, and keeps all of the account that models.Account does
// not show. It fails as [Store.Commit] does.
func (s *Store) Update(ctx context.Context, holder Holder, edit Edit) (models.Version, error) {
	before, err := s.withDetails(ctx, edit.Before)
	if err != nil {
		return models.Version{}, err
	}
	after := stored.Account{Account: edit.After, Details: before.Details}
	after.UsernameKey = before.UsernameKey
	event := byProgram(stored.Updated)
	if edit.After == edit.Before {
		event.Type = stored.Hidden
	}
	return s.commitAndReplicate(ctx, holder, stored.Commit{Before: &before, After: after, Event: event, KeepSession: edit.KeepSession, SpendLink: edit.SpendLink})
}

// withDetails adds what a program cannot see. Some claims come from there.
func (s *Store) withDetails(ctx context.Context, account models.Account) (stored.Account, error) {
	found, err := s.asIs().Documents(ctx, account.UsernameKey)
	if err != nil || found[0] == nil {
		return stored.Account{Account: account}, err
	}
	return stored.Account{Account: account, Details: found[0].Details}, nil
}

// Delete removes an account as read under the lock, with all that belongs to
// it, and leaves a tombstone for the backup.
func (s *Store) Delete(ctx context.Context, holder Holder, account models.Account) (models.Version, error) {
	before, err := s.withDetails(ctx, account)
	if err != nil {
		return models.Version{}, err
	}
	return s.commitAndReplicate(ctx, holder, stored.Commit{Before: &before, After: before.Tombstone(), Event: byProgram(stored.Deleted)})
}

// Import creates, in one step and with no lock, those of the accounts that
// nothing is in the way of. It returns the newest version in the record.
func (s *Store) Import(ctx context.Context, accounts []models.Account, dryRun bool) ([]Obstacle, models.Version, error) {
	documents := mapped(accounts, func(account models.Account) stored.Account { return stored.Account{Account: account} })
	obstacles, last, err := s.CommitNew(ctx, documents, stored.ImportMode{DryRun: dryRun})
	if err == nil && !dryRun && slices.Contains(obstacles, Obstacle{}) {
		err = s.replicate(ctx, last)
	}
	if err != nil {
		return nil, models.Version{}, err
	}
	return obstacles, last.Version, nil
}

func (s *Store) commitAndReplicate(ctx context.Context, holder Holder, commit stored.Commit) (models.Version, error) {
	position, err := s.Commit(ctx, holder, commit)
	if err == nil {
		err = s.replicate(ctx, position)
	}
	if err != nil {
		return models.Version{}, err
	}
	return position.Version, nil
}

func (s *Store) replicate(ctx context.Context, change stored.Position) error {
	if !s.awaitReplica {
		return nil
	}
	return s.reachReplica(ctx, change.Version.Epoch, 1)
}

func byProgram(did stored.EventType) stored.Event {
	return stored.Event{Type: did, Actor: stored.ByProgram}
}
