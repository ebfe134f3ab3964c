package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"roster/internal/stored"
	"roster/models"
)

var (
	backlogScript = newScript("require_ready", "lib_positions", "lib_claims", "lib_describe", "changes_read")
	trimScript    = newScript("require_ready", "lib_positions", "changes_trim")
)

// claimsPerRefillPage keeps a page to a few milliseconds of Redis's time. An
// account has three claims.
const claimsPerRefillPage = 1500

// Backlog returns up to limit of the changes that a backup lacks.
func (s *Store) Backlog(ctx context.Context, backup stored.Progress, limit int) (stored.Backlog, error) {
	return s.readBacklog(ctx, s.run, backlogScript, backup, limit)
}

func (s *Store) readBacklog(ctx context.Context, run runner, script script, backup stored.Progress, limit int) (stored.Backlog, error) {
	reply, err := run(ctx, script, describeKeys,
		backup.Applied.String(), backup.RefillUntil.String(), limit, backup.RefillCursor, claimsPerRefillPage, stored.AccountPrefix)
	if err != nil {
		return stored.Backlog{}, err
	}
	count, _ := strconv.Atoi(reply[2]) // the script counted them
	entries, page := reply[3:][:count*entryFields], reply[3:][count*entryFields:]

	backlog := stored.Backlog{NextCursor: reply[1]}
	if backlog.State, err = s.parseState(reply[0]); err != nil {
		return backlog, err
	}
	if backlog.Entries, err = parseEntries(entries); err != nil {
		return backlog, err
	}
	backlog.Page, err = s.parsePage(page, backlog.Last.Version)
	return backlog, err
}

const entryFields = 5

// parseEntries stops at a gap, which shows that a change was deleted from the stream.
func parseEntries(reply []string) ([]stored.Entry, error) {
	entries := make([]stored.Entry, 0, len(reply)/entryFields)
	for fields := range slices.Chunk(reply, entryFields) {
		name, account, at, event, parent := fields[0], fields[1], fields[2], fields[3], fields[4]
		if len(entries) > 0 && parent != "" && parent != entries[len(entries)-1].Position().String() {
			break
		}
		var entry stored.Entry
		var err error
		if entry.Account, err = stored.ParseAccount(name, account); err != nil {
			return nil, err
		}
		milliseconds, err := strconv.ParseInt(at, 10, 64)
		if event != "" {
			err = errors.Join(err, json.Unmarshal([]byte(event), &entry.Event))
		}
		if err != nil {
			return nil, models.Unavailable(fmt.Errorf("read change %s: %w", entry.Version, err))
		}
		entry.At = time.UnixMilli(milliseconds).UTC()
		entries = append(entries, entry)
	}
	return entries, nil
}

// parsePage gives tombstones the last version, since Redis does not keep their own.
func (s *Store) parsePage(reply []string, last models.Version) ([]stored.Account, error) {
	var page []stored.Account
	for fields := range slices.Chunk(reply, 3) {
		switch id, name, text := fields[0], fields[1], fields[2]; {
		case name == stored.DeletedOwner:
			page = append(page, stored.NamelessTombstone(id, last))
		case text == "":
			s.noteMissing(name) // its row may be the only copy, and stays as it is
		default:
			account, err := stored.ParseAccount(name, text)
			if err != nil {
				return nil, err
			}
			page = append(page, account)
		}
	}
	return page, nil
}

// Change is an account as one write left it. If Deleted, only its id, canonical
// name and version mean anything.
type Change struct {
	models.Account
	Deleted bool
}

// Changes returns the oldest changes in the stream, without their events, and
// the marks of the same instant.
func (s *Store) Changes(ctx context.Context, limit int) (Marks, []Change, error) {
	backlog, err := s.Backlog(ctx, stored.Progress{}, limit)
	if err != nil {
		return Marks{}, nil, err
	}
	changes := mapped(backlog.Entries, func(entry stored.Entry) Change { return Change{entry.Account.Account, entry.Deleted} })
	return marksOf(backlog.State), changes, nil
}

// TrimThrough removes the changes up to a position, unless the epoch has moved on
// or Redis no longer has that position.
func (s *Store) TrimThrough(ctx context.Context, epoch int64, through stored.Position) error {
	return s.trim(ctx, epoch, through.String(), through.Version)
}

func (s *Store) trim(ctx context.Context, epoch int64, through string, version models.Version) error {
	version.Counter++
	_, err := s.run(ctx, trimScript, []string{stored.StateKey, stored.ChangesKey}, epoch, through, version.String())
	return err
}
