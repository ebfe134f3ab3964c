package store

import (
	"context"
	"slices"

	"roster/internal/stored"
	"roster/models"
)

// These are the steps of a recovery that change accounts.

var (
	putBackScript = newScript("require_recovery", "lib_claims", "recovery_put_back")
	reclaimScript = newScript("require_recovery", "recovery_recount")
)

// Clear drops the accounts, their claims, the change stream and the waiting mail.
// It first sets marks that make any later recovery start by clearing again.
func (r *Recovery) Clear(ctx context.Context) error {
	// The mail may tell of changes that are dropped here.
	drop := []string{stored.ChangesKey, stored.ClaimsKey, stored.OutboxKey, stored.OutboxDueKey, stored.OutboxSendingKey}
	err := r.mark(ctx, drop, "checked", stored.Rebuilding, "last", "0-0", "last_id", "", "trimmed", "0-0", "accounts", 0, "claims", 0)
	if err != nil {
		return err
	}
	return r.scan(ctx, r.scanKeys, []string{stored.StateKey}, stored.AccountPrefix+"*", func(keys []string) error { return r.mark(ctx, keys) })
}

// Reclaim gives every account in Redis its claims, calls putBack for the accounts
// that Redis lacks, and then counts them all again.
func (r *Recovery) Reclaim(ctx context.Context, putBack func(stored.Reader) error) error {
	if _, err := r.runStep(ctx, reclaimScript, []string{stored.StateKey, stored.ClaimsKey}); err != nil {
		return err
	}
	err := r.ScanNames(ctx, func(names []string) error {
		accounts, err := r.Documents(ctx, names...)
		if err != nil {
			return err
		}
		var moves stored.Moves
		for _, account := range accounts {
			if account != nil {
				moves.Replace(nil, *account)
			}
		}
		return r.putBack(ctx, moves, nil, nil)
	})
	if err != nil {
		return err
	}
	if err := r.dropFormerSelves(ctx); err != nil {
		return err
	}
	if err := putBack(r.view); err != nil {
		return err
	}
	accounts := 0
	err = r.matchClaims(ctx, stored.NameClaim.Of("*"), func(claims []stored.Claim) error {
		accounts += len(claims)
		return nil
	})
	if err != nil {
		return err
	}
	return r.mark(ctx, nil, "accounts", accounts)
}

// dropFormerSelves leaves each account with one key. A dump from before a rename, put
// back key by key, adds the account under its former name.
func (r *Recovery) dropFormerSelves(ctx context.Context) error {
	return r.ScanNames(ctx, func(names []string) error {
		accounts, err := r.Documents(ctx, names...)
		if err != nil {
			return err
		}
		accounts = slices.DeleteFunc(accounts, func(account *stored.Account) bool { return account == nil })
		owners, err := r.Owners(ctx, mapped(accounts, func(account *stored.Account) stored.ClaimKey { return stored.IDClaim.Of(account.ID) })...)
		for i, owner := range owners {
			if err == nil && owner != accounts[i].UsernameKey {
				err = r.dropOlderSelf(ctx, *accounts[i])
			}
		}
		return err
	})
}

func (r *Recovery) dropOlderSelf(ctx context.Context, account stored.Account) error {
	twins, err := r.Holders(ctx, stored.IDClaim.Of(account.ID))
	if err != nil || twins[0] == nil || twins[0].UsernameKey == account.UsernameKey {
		return err
	}
	older, newer := account, *twins[0]
	if older.Version.Compare(newer.Version) > 0 {
		older, newer = newer, older
	}
	var moves stored.Moves
	moves.Replace(&older, newer)
	return r.putBack(ctx, moves, []stored.Account{older}, nil)
}

// PutBackDocuments writes the backup's rows into Redis, with their own versions. An
// account that Redis has under another name moves. If two accounts have one name, the
// one with the newer version gets it. The name was free by then, so the other counts
// as deleted, unless it is among the rows.
func (r *Recovery) PutBackDocuments(ctx context.Context, rows []stored.Account) error {
	var moves stored.Moves
	deleted, err := r.leaveOtherNames(ctx, rows, &moves)
	if err != nil {
		return err
	}
	// The accounts that the rows replace give up their claims.
	replaced, err := r.Documents(ctx, mapped(rows, func(row stored.Account) string { return row.UsernameKey })...)
	if err != nil {
		return err
	}
	for i, old := range replaced {
		if old != nil && slices.ContainsFunc(deleted, func(left stored.Account) bool { return left.UsernameKey == old.UsernameKey }) {
			replaced[i] = nil
		}
	}
	newest := make(map[string]*stored.Account, len(rows))
	for i, row := range rows {
		if rival := newest[row.UsernameKey]; !row.Deleted && !outranks(rival, row) {
			newest[row.UsernameKey] = &rows[i]
		}
	}
	var live []stored.Account
	for i, row := range rows {
		switch old := replaced[i]; {
		case row.Deleted && old != nil && old.ID == row.ID:
			deleted = append(deleted, row)
			moves.Replace(old, row)
		case row.Deleted: // a tombstone leaves the name's next owner alone
			moves.Replace(nil, row)
		case outranks(old, row) || outranks(newest[row.UsernameKey], row):
			moves.Replace(nil, row.Tombstone())
		default:
			live = append(live, row)
			moves.Replace(old, row)
		}
	}
	return r.putBack(ctx, moves, deleted, live)
}

// outranks reports whether rival is another account, and a newer owner of the name.
func outranks(rival *stored.Account, account stored.Account) bool {
	return rival != nil && rival.ID != account.ID && rival.Version.Compare(account.Version) > 0
}

// leaveOtherNames finds the accounts that Redis has under another name than their
// rows', as after a rename. It returns them, and adds the moves that release their claims.
func (r *Recovery) leaveOtherNames(ctx context.Context, rows []stored.Account, moves *stored.Moves) (left []stored.Account, _ error) {
	names, err := r.Owners(ctx, mapped(rows, func(row stored.Account) stored.ClaimKey { return stored.IDClaim.Of(row.ID) })...)
	if err != nil {
		return nil, err
	}
	var others, ids []string
	for i, name := range names {
		if name != "" && name != stored.DeletedOwner && name != rows[i].UsernameKey {
			others, ids = append(others, name), append(ids, rows[i].ID)
		}
	}
	if others == nil {
		return nil, nil
	}
	accounts, err := r.Documents(ctx, others...)
	for i, account := range accounts {
		if account == nil { // its key was lost, and its name must not wait for it
			account = &stored.Account{Account: models.Account{ID: ids[i], UsernameKey: others[i]}}
		}
		if account.ID == ids[i] {
			left = append(left, *account)
			for _, claim := range account.Claims() {
				moves.Release(claim)
			}
		}
	}
	return left, err
}

func (r *Recovery) putBack(ctx context.Context, moves stored.Moves, deleted, live []stored.Account) error {
	// Deletions go first, since the same page may give a deleted account's name to another.
	keys, args := []string{stored.StateKey, stored.ClaimsKey}, []any{stored.Encode(moves)}
	for _, row := range deleted {
		keys, args = append(keys, accountKey(row.UsernameKey)), append(args, "")
	}
	for _, row := range live {
		keys, args = append(keys, accountKey(row.UsernameKey)), append(args, row.JSON())
	}
	_, err := r.runStep(ctx, putBackScript, keys, args...)
	return err
}
