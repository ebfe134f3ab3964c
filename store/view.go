package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"roster/internal/stored"
	"roster/models"
)

// pageSize is about how many keys or claims one call of a scan looks at.
const pageSize = 1000

// view reads the record behind a guard: the ready mark for a [Store], and its
// own token for a [Recovery].
type view struct {
	viewScripts
	run runner
	// wantsProof makes a read fail if what it misses may have been lost.
	wantsProof bool
}

type viewScripts struct{ read, readHolders, scanKeys, scanClaims script }

var readyScripts, recoveryScripts = newViewScripts("require_ready"), newViewScripts("require_recovery")

func newViewScripts(guard string) viewScripts {
	return viewScripts{
		newScript(guard, "lib_claims", "read"), newScript(guard, "lib_claims", "holders_read"),
		newScript(guard, "scan"), newScript(guard, "claims_scan"),
	}
}

// AsIs returns a reader that shows lost keys as missing, for those who look for them.
func (s *Store) AsIs() stored.Reader { return s.asIs() }

func (s *Store) asIs() view { return view{viewScripts: readyScripts, run: s.runRead} }

func accountKey(name string) string { return stored.AccountPrefix + name }

// lookUp returns the claims' owners, and then the values of the string keys.
func (v view) lookUp(ctx context.Context, claims []stored.ClaimKey, stringKeys ...string) ([]string, error) {
	args := append(make([]any, 0, 1+len(claims)), v.wantsProof)
	for _, claim := range claims {
		args = append(args, string(claim))
	}
	return v.run(ctx, v.read, append([]string{stored.StateKey, stored.ClaimsKey}, stringKeys...), args...)
}

// readJSON returns the zero value if the key is missing.
func readJSON[Struct any](ctx context.Context, s *Store, key string) (value Struct, err error) {
	values, err := s.lookUp(ctx, nil, key)
	if err != nil || values[0] == "" {
		return value, err
	}
	return decodeJSON[Struct](key, values[0])
}

func decodeJSON[Struct any](key, text string) (value Struct, err error) {
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return value, models.Unavailable(fmt.Errorf("read %s: %w", key, err))
	}
	return value, nil
}

// Documents returns, for each canonical name, all that is stored of its account, or nil.
func (v view) Documents(ctx context.Context, names ...string) ([]*stored.Account, error) {
	values, err := v.lookUp(ctx, nil, mapped(names, accountKey)...)
	if err != nil {
		return nil, err
	}
	accounts := make([]*stored.Account, len(names))
	for i, name := range names {
		if accounts[i], err = parseDocument(name, values[i]); err != nil {
			return nil, err
		}
	}
	return accounts, nil
}

// Accounts returns, for each canonical name, its account or nil.
func (v view) Accounts(ctx context.Context, names ...string) ([]*models.Account, error) {
	documents, err := v.Documents(ctx, names...)
	if err != nil {
		return nil, err
	}
	return mapped(documents, columnsOf), nil
}

// Taken reports whether an account has the canonical name.
func (s *Store) Taken(ctx context.Context, name string) (bool, error) {
	values, err := s.lookUp(ctx, nil, accountKey(name))
	return err == nil && values[0] != "", err
}

// ScanNames passes every account's canonical name to each, in pages. As with
// SCAN, a name may come twice.
func (v view) ScanNames(ctx context.Context, each func(names []string) error) error {
	return v.scanPrefix(ctx, stored.AccountPrefix, each)
}

// scanPrefix passes on what follows the prefix in each key.
func (v view) scanPrefix(ctx context.Context, prefix string, each func([]string) error) error {
	return v.scan(ctx, v.scanKeys, []string{stored.StateKey}, prefix+"*", func(keys []string) error {
		return each(mapped(keys, func(key string) string { return strings.TrimPrefix(key, prefix) }))
	})
}

// scan runs a script that takes a cursor, and returns the next one first.
func (v view) scan(ctx context.Context, script script, keys []string, pattern string, each func([]string) error) error {
	for cursor := "0"; ; {
		reply, err := v.run(ctx, script, keys, cursor, pattern, pageSize)
		if err != nil {
			return err
		}
		// The embedded Redis returns everything in one reply.
		for page := range slices.Chunk(reply[1:], 2*pageSize) {
			if err := each(page); err != nil {
				return err
			}
		}
		if cursor = reply[0]; cursor == "0" {
			return nil
		}
	}
}

// parseDocument returns nil for the empty string that stands for a missing key.
func parseDocument(name, text string) (*stored.Account, error) {
	if text == "" {
		return nil, nil
	}
	account, err := stored.ParseAccount(name, text)
	if err != nil {
		return nil, err
	}
	return &account, nil
}

func parseColumns(name, text string) (*models.Account, error) {
	account, err := parseDocument(name, text)
	return columnsOf(account), err
}

// columnsOf leaves out the details, which only a change needs.
func columnsOf(account *stored.Account) *models.Account {
	if account == nil {
		return nil
	}
	return &account.Account
}

func mapped[From, To any](values []From, change func(From) To) []To {
	changed := make([]To, len(values))
	for i, value := range values {
		changed[i] = change(value)
	}
	return changed
}
