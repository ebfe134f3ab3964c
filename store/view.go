package store

import (
	"context"
	"strings"

	"roster/models"
)

const scanCount = 1000

var (
	readScript = newScript("require_ready", "read")
	scanScript = newScript("require_ready", "scan")
)

// view reads the record behind a guard: the ready mark for a [Store], and its
// own token for a [Recovery].
type view struct {
	readScript, scanScript script
	run                    func(ctx context.Context, script script, keys []string, args ...any) ([]string, error)
}

func (v view) read(ctx context.Context, keys ...string) ([]string, error) {
	return v.run(ctx, v.readScript, append([]string{stateKey}, keys...))
}

// Accounts returns, for each canonical name, its account or nil.
func (v view) Accounts(ctx context.Context, names ...string) ([]*models.Account, error) {
	values, err := v.read(ctx, mapped(names, accountKey)...)
	if err != nil {
		return nil, err
	}
	accounts := make([]*models.Account, len(names))
	for i, name := range names {
		if accounts[i], err = decodeAccount(name, values[i]); err != nil {
			return nil, err
		}
	}
	return accounts, nil
}

// EmailOwners returns, for each canonical email, its owner's canonical name or "".
func (v view) EmailOwners(ctx context.Context, emails ...string) ([]string, error) {
	return v.read(ctx, mapped(emails, emailKey)...)
}

// ScanNames passes every account's canonical name to each, in pages. As with
// SCAN, a name may come twice.
func (v view) ScanNames(ctx context.Context, each func(names []string) error) error {
	return v.scan(ctx, accountPrefix, each)
}

// ScanEmails is ScanNames for the canonical emails that have an owner.
func (v view) ScanEmails(ctx context.Context, each func(emails []string) error) error {
	return v.scan(ctx, emailPrefix, each)
}

func (v view) scan(ctx context.Context, prefix string, each func([]string) error) error {
	for cursor := "0"; ; {
		reply, err := v.run(ctx, v.scanScript, []string{stateKey}, cursor, prefix+"*", scanCount)
		if err != nil {
			return err
		}
		if keys := reply[1:]; len(keys) > 0 {
			if err := each(mapped(keys, func(key string) string { return strings.TrimPrefix(key, prefix) })); err != nil {
				return err
			}
		}
		if cursor = reply[0]; cursor == "0" {
			return nil
		}
	}
}

func mapped(texts []string, change func(string) string) []string {
	changed := make([]string, len(texts))
	for i, text := range texts {
		changed[i] = change(text)
	}
	return changed
}
