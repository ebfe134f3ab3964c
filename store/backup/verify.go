package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"roster/internal/stored"
	"roster/locks"
	"roster/models"
)

// Difference is one way in which the stores disagree.
type Difference struct {
	// Subject is the canonical name of the account concerned, if there is one.
	Subject string
	Problem string
	// Repaired is set if a repair was asked for, and made.
	Repaired bool
}

// Verification is one comparison of the stores.
type Verification struct {
	// RepairUnder, if not nil, has each difference repaired under its name's lock.
	RepairUnder *locks.Locker
	Report      func(Difference)
	// Progress is told how many more records were compared. There are three for
	// each account: its email's claim, its key in Redis and its row.
	Progress func(records int)
}

type verifier struct {
	*Backup
	Verification
	redis stored.Reader
}

// Verify compares the stores both ways, a page at a time. It is safe under live
// traffic: what looks different is looked at again once the backup has caught
// up, and counts only if Redis has not changed it meanwhile.
func (b *Backup) Verify(ctx context.Context, options Verification) error {
	v := verifier{b, options, b.record.AsIs()}
	if err := v.checkClaimCount(ctx); err != nil {
		return err
	}
	before, err := b.record.Marks(ctx)
	if err != nil {
		return err
	}
	// Stray claims go first, as they would block the other repairs.
	for _, step := range []func(context.Context) error{b.Settle, v.checkClaims, v.checkRows, v.checkAccounts, v.checkCount} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	after, err := b.record.Marks(ctx)
	if err == nil && after.Epoch != before.Epoch {
		err = errors.New("a recovery ran during the comparison: run it again")
	}
	return err
}

// report passes a difference on, after repairing it if that was asked for.
func (v verifier) report(subject, problem string, repair func() error) error {
	difference := Difference{Subject: subject, Problem: problem}
	if v.RepairUnder != nil {
		err := repair()
		if code := models.CodeOf(err); code == models.CodeUnavailable {
			return err
		} else if err != nil {
			difference.Problem += " (cannot repair: " + err.Error() + ")"
		}
		difference.Repaired = err == nil
	}
	v.Report(difference)
	return nil
}

// checkRows finds the live rows that Redis lacks.
func (v verifier) checkRows(ctx context.Context) error {
	return pages(ctx, v.find, stored.Account{}, liveByID, func(page []stored.Account) error {
		defer v.Progress(len(page))
		accounts, err := v.redis.Documents(ctx, namesOf(page)...)
		if err != nil {
			return err
		}
		var absent []stored.ClaimKey
		for i, change := range page {
			if accounts[i] == nil || accounts[i].ID != change.ID {
				absent = append(absent, stored.IDClaim.Of(change.ID))
			}
		}
		if absent == nil {
			return nil
		}
		renamed, err := v.redis.Holders(ctx, absent...)
		var missing []string
		for i, account := range renamed {
			if _, id := absent[i].Split(); account == nil {
				missing = append(missing, id)
			}
		}
		if missing == nil {
			return err
		}
		// An account that was merely deleted has a tombstone by now.
		rows, err := v.settledRows(ctx, missing)
		if err != nil {
			return err
		}
		for _, id := range missing {
			if row, found := rows[id]; found && !row.Deleted {
				err = errors.Join(err, v.report(row.UsernameKey, "the backup has account "+id+", and Redis does not",
					func() error { return v.putBack(ctx, row) }))
			}
		}
		return err
	})
}

// checkAccounts finds the accounts in Redis whose row or claims are missing or different.
func (v verifier) checkAccounts(ctx context.Context) error {
	return v.record.ScanNames(ctx, func(names []string) error {
		defer v.Progress(len(names))
		accounts, err := v.redis.Documents(ctx, names...)
		if err != nil {
			return err
		}
		accounts = slices.DeleteFunc(accounts, func(account *stored.Account) bool { return account == nil })
		ids, claims := make([]string, len(accounts)), []stored.Claim{}
		for i, account := range accounts {
			ids[i], claims = account.ID, append(claims, account.Claims()...)
		}
		missing, err := v.missingClaims(ctx, claims)
		if err != nil {
			return err
		}
		rows, err := v.settledRows(ctx, ids)
		if err != nil {
			return err
		}
		for _, account := range accounts {
			if err := v.checkAccount(ctx, *account, rows[account.ID], missing[account.UsernameKey]); err != nil {
				return err
			}
		}
		return nil
	})
}

// checkAccount is given an account, and then what was read after it.
func (v verifier) checkAccount(ctx context.Context, account, row stored.Account, missingClaim stored.ClaimKey) error {
	var problem string
	switch {
	case row.ID == "":
		problem = "Redis has account " + account.ID + ", and the backup does not"
	case row.Deleted:
		problem = "Redis has account " + account.ID + ", and the backup has it as deleted"
	case row.Account != account.Account || row.Details.JSON() != account.Details.JSON():
		problem = fmt.Sprintf("Redis (version %s) and the backup (version %s) differ in %s", account.Version, row.Version, differingColumns(account, row))
	case missingClaim != "":
		problem = "Redis does not keep " + describe(missingClaim) + " for this account"
	default:
		return nil
	}
	again, err := v.redis.Documents(ctx, account.UsernameKey)
	if err != nil || again[0] == nil || again[0].Version != account.Version {
		return err // it was changing
	}
	return v.report(account.UsernameKey, problem, func() error { return v.reconcile(ctx, account, row) })
}

// checkCount compares the count in the marks, if the stores stand still for long enough.
func (v verifier) checkCount(ctx context.Context) error {
	before, err := v.record.Marks(ctx)
	if err != nil {
		return err
	}
	if err := v.Settle(ctx); err != nil {
		return err
	}
	var rows int64
	if err := v.db.WithContext(ctx).Model(&row{}).Where("NOT deleted").Count(&rows).Error; err != nil {
		return unavailable(err)
	}
	after, err := v.record.Marks(ctx)
	if err != nil || after.Last != before.Last || after.Accounts == rows {
		return err
	}
	return v.report("", fmt.Sprintf("Redis counts %d accounts, and the backup holds %d", after.Accounts, rows),
		func() error { return v.record.Recount(ctx, after.Last, rows) })
}

// settledRows reads rows by id, once the backup holds all that Redis has written.
func (v verifier) settledRows(ctx context.Context, ids []string) (map[string]stored.Account, error) {
	if err := v.Settle(ctx); err != nil {
		return nil, err
	}
	found, err := v.find(ctx, withIDs(ids))
	rows := make(map[string]stored.Account, len(found))
	for _, row := range found {
		rows[row.ID] = row
	}
	return rows, err
}

// differingColumns gives names only, since a value could be a password hash.
func differingColumns(a, b stored.Account) []string {
	var columns []string
	for column, same := range map[string]bool{
		"username":       a.Username == b.Username && a.UsernameKey == b.UsernameKey,
		"email":          a.Email == b.Email && a.EmailKey == b.EmailKey,
		"email_verified": a.EmailVerified == b.EmailVerified,
		"disabled":       a.Disabled == b.Disabled,
		"password_hash":  a.PasswordHash == b.PasswordHash,
		"stamp":          a.Stamp == b.Stamp,
		"created_at":     a.CreatedAt.Equal(b.CreatedAt),
		"details":        a.Details.JSON() == b.Details.JSON(),
		"version":        a.Version == b.Version,
	} {
		if !same {
			columns = append(columns, column)
		}
	}
	slices.Sort(columns)
	return columns
}
