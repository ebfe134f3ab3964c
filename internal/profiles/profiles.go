// Package profiles keeps public profiles in MySQL, by account id, and reads them
// through a Redis cache. Its errors are *models.Error.
package profiles

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
	"gorm.io/gorm"

	"roster/internal/cache"
	"roster/internal/input"
	"roster/models"
)

const (
	writeTimeout  = 10 * time.Second
	deleteTimeout = time.Second
	batchSize     = 500
)

// Service reads and writes profiles.
type Service struct {
	table table
	cache *cache.Cache[models.Profile]
}

// New returns a service with every defence of the cache on. It does no I/O.
// Installations must not share the cache's Redis database.
func New(db *gorm.DB, cacheRedis redis.UniversalClient, log *slog.Logger) *Service {
	return newService(db, cacheRedis, cache.Defended(), log)
}

func newService(db *gorm.DB, cacheRedis redis.UniversalClient, config cache.Config, log *slog.Logger) *Service {
	rows := newTable(db)
	source := cache.Source[models.Profile]{Name: "profile", Load: rows.find, Keys: rows.eachID, Encode: encode, Decode: decode}
	return &Service{table: rows, cache: cache.New(cacheRedis, source, config, log)}
}

// Close stops the cache's background work.
func (s *Service) Close() {
	s.cache.Close()
}

// Stats returns the cache's counts.
func (s *Service) Stats() cache.Stats {
	return s.cache.Stats()
}

// cacheStatuses are values of the Cache-Status header (RFC 9211).
var cacheStatuses = [...]string{
	cache.Hit:       "roster; hit",
	cache.StaleHit:  "roster; hit; detail=stale",
	cache.AbsentHit: "roster; hit; detail=absent",
	cache.Filtered:  "roster; hit; detail=filter",
	cache.Loaded:    "roster; fwd=miss",
	cache.Shared:    "roster; fwd=miss; collapsed",
	cache.Bypassed:  "roster; fwd=bypass",
}

// Get returns an account's profile, which is zero if it has none, and a value for
// the Cache-Status header. It fails with CodeBusy or CodeUnavailable.
func (s *Service) Get(ctx context.Context, accountID string) (profile models.Profile, cacheStatus string, err error) {
	result, err := s.cache.Get(ctx, accountID)
	switch {
	case errors.Is(err, cache.ErrBusy):
		return models.Profile{}, "", models.Busy(err)
	case err != nil:
		return models.Profile{}, "", models.Unavailable(err)
	}
	return result.Value, cacheStatuses[result.Outcome], nil
}

// Load reads profiles straight from MySQL. An account with none is left out.
func (s *Service) Load(ctx context.Context, accountIDs []string) (map[string]models.Profile, error) {
	found := map[string]models.Profile{}
	for ids := range slices.Chunk(accountIDs, batchSize) {
		rows, err := s.table.findAll(ctx, ids)
		if err != nil {
			return nil, models.Unavailable(fmt.Errorf("load profiles: %w", err))
		}
		for _, r := range rows {
			found[r.AccountID] = r.Profile
		}
	}
	return found, nil
}

// Field names a field of a profile, as the API and the table do.
type Field string

// The fields.
const (
	DisplayName Field = "display_name"
	Bio         Field = "bio"
	Website     Field = "website"
)

// Save replaces an account's profile, and returns it as stored. It fails with
// CodeInvalid, CodeNotFound if the account is deleted, or CodeUnavailable, which
// means that nothing was written unless MayHaveLanded is set.
func (s *Service) Save(ctx context.Context, accountID string, typed models.Profile) (models.Profile, error) {
	return s.save(ctx, accountID, typed, overwrite)
}

// SaveFields is Save for only some fields. The others keep what another device may
// have just put there.
func (s *Service) SaveFields(ctx context.Context, accountID string, typed map[Field]string) error {
	if len(typed) == 0 {
		return nil
	}
	profile := models.Profile{DisplayName: typed[DisplayName], Bio: typed[Bio], Website: typed[Website]}
	_, err := s.save(ctx, accountID, profile, overwriteOnly(slices.Sorted(maps.Keys(typed))))
	return err
}

func (s *Service) save(ctx context.Context, accountID string, typed models.Profile, existing onConflict) (models.Profile, error) {
	profile, err := input.Profile(typed)
	if err != nil {
		return models.Profile{}, err
	}
	deleted, err := s.write(ctx, []row{{accountID, profile}}, existing)
	if err != nil {
		return models.Profile{}, err
	}
	if len(deleted) > 0 {
		return models.Profile{}, &models.Error{Code: models.CodeNotFound, Detail: "This account has been deleted."}
	}
	return profile, nil
}

// AddMissing stores profiles for the accounts that have none, and passes over
// empty profiles and deleted accounts. One invalid profile refuses them all.
// After any other failure it is safe to call again.
func (s *Service) AddMissing(ctx context.Context, typed map[string]models.Profile) error {
	var rows []row
	for _, id := range slices.Sorted(maps.Keys(typed)) {
		profile, err := models.ParseProfile(typed[id])
		if err != nil {
			return fmt.Errorf("the profile of account %s: %w", id, err)
		}
		if profile != (models.Profile{}) {
			rows = append(rows, row{id, profile})
		}
	}
	for batch := range slices.Chunk(rows, batchSize) {
		if _, err := s.write(ctx, batch, keepExisting); err != nil {
			return err
		}
	}
	return nil
}

// write stores rows, then invalidates. It returns the ids of deleted accounts.
func (s *Service) write(ctx context.Context, rows []row, existing onConflict) (deleted []string, err error) {
	if err := s.cache.Reachable(ctx); err != nil {
		return nil, models.Unavailable(fmt.Errorf("reach the profile cache: %w", err))
	}
	ids := accountIDs(rows)
	limited, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	deleted, err = s.table.put(limited, rows, existing, func() error { return s.cache.Announce(limited, ids...) })
	if err != nil && !errors.Is(err, errCommit) {
		return nil, models.Unavailable(fmt.Errorf("save profiles: %w", err))
	}
	// The rows may be there now, whether or not the caller still is.
	if err = errors.Join(err, s.cache.Invalidate(context.WithoutCancel(ctx), ids...)); err != nil {
		return nil, models.Unconfirmed(err)
	}
	return deleted, nil
}

// Delete removes a deleted account's profile and its cache entry, each even if
// the other fails. A row that it leaves goes when the backup takes the deletion.
func (s *Service) Delete(ctx context.Context, accountID string) error {
	briefly := func(step func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), deleteTimeout)
		defer cancel()
		return step(ctx)
	}
	rowErr := briefly(func(ctx context.Context) error { return s.table.remove(ctx, accountID) })
	cacheErr := briefly(func(ctx context.Context) error { return s.cache.Invalidate(ctx, accountID) })
	if err := errors.Join(rowErr, cacheErr); err != nil {
		return models.Unconfirmed(fmt.Errorf("delete a profile: %w", err))
	}
	return nil
}
