package backup

import (
	"context"
	"slices"

	"roster/internal/stored"
)

// merge is for when neither store is sure to be whole. Redis keeps what it has,
// and gets each row that it lacks or that is newer.
func (r *recovery) merge(ctx context.Context) error {
	if err := r.salvage(ctx); err != nil {
		return err
	}
	found, err := r.state(ctx)
	if err != nil {
		return err
	}
	err = r.redis.Reclaim(ctx, func(redis stored.Reader) error {
		if err := r.claimBlockedDeletions(ctx, redis); err != nil {
			return err
		}
		err := r.rows(ctx, stored.Account{}, byID, func(page []stored.Account) error {
			news, err := newTo(ctx, redis, found, page)
			if err != nil {
				return err
			}
			return r.putBack(ctx, news)
		})
		if err != nil {
			return err
		}
		return r.settleEmails(ctx, redis)
	})
	if err != nil {
		return err
	}
	return r.startNewHistory(ctx)
}

// claimBlockedDeletions marks the ids whose deletion waits behind a rejected row.
// If Redis has lost their claims, their live rows would otherwise come back.
func (r *recovery) claimBlockedDeletions(ctx context.Context, redis stored.Reader) error {
	for after := r.marks.applied(); r.marks.BlockedBy != ""; {
		backlog, err := r.redis.Backlog(ctx, stored.Progress{Applied: after}, pageSize)
		if err != nil || len(backlog.Entries) == 0 {
			return err
		}
		var tombstones []stored.Account
		for _, entry := range backlog.Entries {
			if after = entry.Position(); entry.Deleted {
				tombstones = append(tombstones, entry.Account)
			}
		}
		// An account may have been revived further on in the backlog.
		if tombstones, err = newTo(ctx, redis, stored.State{}, tombstones); err != nil {
			return err
		}
		if err := r.redis.PutBackDocuments(ctx, tombstones); err != nil {
			return err
		}
	}
	return nil
}

// newTo leaves out the rows of which Redis has the same version, or a later one.
func newTo(ctx context.Context, redis stored.Reader, found stored.State, rows []stored.Account) ([]stored.Account, error) {
	ids := make([]stored.ClaimKey, len(rows))
	for i, row := range rows {
		ids[i] = stored.IDClaim.Of(row.ID)
	}
	owners, err := redis.Owners(ctx, ids...)
	if err != nil {
		return nil, err
	}
	accounts, err := redis.Holders(ctx, ids...)
	if err != nil {
		return nil, err
	}
	var news []stored.Account
	for i, row := range rows {
		known := accounts[i] != nil && accounts[i].Version.Compare(row.Version) >= 0
		// A row from after Redis's last change may be of an account that has been revived.
		revived := found.Placed && !row.Deleted && row.Version.Compare(found.Last.Version) > 0
		if !known && (owners[i] != stored.DeletedOwner || revived) {
			news = append(news, row)
		}
	}
	return news, nil
}

// settleEmails leaves each email with one account. A row can be older than a change
// that was lost with the stream, and so have an email that has since passed to another.
func (r *recovery) settleEmails(ctx context.Context, redis stored.Reader) error {
	return r.redis.ScanNames(ctx, func(names []string) error {
		accounts, err := redis.Documents(ctx, names...)
		if err != nil {
			return err
		}
		accounts = slices.DeleteFunc(accounts, func(account *stored.Account) bool { return account == nil })
		emails := make([]stored.ClaimKey, len(accounts))
		for i, account := range accounts {
			emails[i] = stored.EmailClaim.Of(account.EmailKey)
		}
		owners, err := redis.Owners(ctx, emails...)
		for i, owner := range owners {
			if err == nil && owner != accounts[i].UsernameKey {
				err = r.settleEmail(ctx, redis, *accounts[i])
			}
		}
		return err
	})
}

// settleEmail gives the email to whichever account had it last. The other was either
// deleted or given a new email. Nothing shows which, so it stays, with no email.
func (r *recovery) settleEmail(ctx context.Context, redis stored.Reader, account stored.Account) error {
	// The owner is read again, since a third account may have just won this email.
	owners, err := redis.Owners(ctx, stored.EmailClaim.Of(account.EmailKey))
	if err != nil {
		return err
	}
	rivals, err := redis.Documents(ctx, owners...)
	if err != nil {
		return err
	}
	if rivals[0] == nil || rivals[0].EmailKey != account.EmailKey {
		return r.redis.PutBackDocuments(ctx, []stored.Account{account})
	}
	older, newer := account, *rivals[0]
	if older.Version.Compare(newer.Version) > 0 {
		older, newer = newer, older
	}
	r.log.Error("an account is back without its email, which has passed to another; its owner can sign in by name and set a new one",
		"account", older.UsernameKey, "email_now_with", newer.UsernameKey)
	return r.redis.PutBackDocuments(ctx, []stored.Account{older.WithoutEmail(), newer})
}
