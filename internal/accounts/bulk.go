package accounts

import (
	"cmp"
	"context"
	"sync"

	"roster/internal/password"
	"roster/internal/stored"
	"roster/models"
)

// maxImportBacklog is how far an import may run ahead of the backup.
const maxImportBacklog = 5000

// ImportOutcome is what became of one imported account.
type ImportOutcome int

// The outcomes. In a dry run, Created means that it would have been.
const (
	Created ImportOutcome = iota
	NameHeld
	EmailHeld
	IDUsed
)

// ImportResult is one account's outcome.
type ImportResult struct {
	Outcome ImportOutcome
	// Holder has the name, if the outcome is NameHeld. It has no id if the name is held after a rename.
	Holder models.Account
}

// importProgress is how far an import has run ahead of the backup.
type importProgress struct {
	mu sync.Mutex
	// pending has the last change of each batch that nothing waits for yet, and
	// pendingAccounts counts their accounts.
	pending         []stored.Position
	pendingAccounts int
	// lastStride gets the result of the wait that began at the last stride, or is nil.
	lastStride chan error
}

// CheckHash reports why a password hash cannot be imported, or nil.
func CheckHash(hash string) error { return password.CheckHash(hash) }

// Import creates a batch of accounts in one step. It overwrites nothing, sends
// no mail, and blocks while the backlog is large. Call Settle after the last batch.
func (s *Service) Import(ctx context.Context, batch []stored.Account, mode stored.ImportMode) ([]ImportResult, error) {
	obstacles, position, err := s.store.CommitNew(ctx, batch, mode)
	if err != nil {
		return nil, err
	}
	results := make([]ImportResult, len(batch))
	created := 0
	for i, obstacle := range obstacles {
		switch {
		case obstacle.NameHolder != nil:
			results[i] = ImportResult{Outcome: NameHeld, Holder: *obstacle.NameHolder}
		case obstacle.EmailTaken:
			results[i].Outcome = EmailHeld
		case obstacle.IDUsed:
			results[i].Outcome = IDUsed
		default:
			created++
		}
	}
	if created > 0 && !mode.DryRun {
		err = s.pace(ctx, position, created)
	}
	return results, err
}

func (s *Service) pace(ctx context.Context, batch stored.Position, accounts int) error {
	s.imports.mu.Lock()
	defer s.imports.mu.Unlock()
	s.imports.pending = append(s.imports.pending, batch)
	if s.imports.pendingAccounts += accounts; s.imports.pendingAccounts < maxImportBacklog/2 {
		return nil
	}
	return s.nextStride(ctx)
}

// nextStride begins the wait for the pending batches, and ends the wait before it.
// So the backup takes one stride while the import writes the next. If they took
// turns, each would be idle for half of the time.
func (s *Service) nextStride(ctx context.Context) error {
	awaited, batches := s.imports.lastStride, s.imports.pending
	s.imports.lastStride, s.imports.pending, s.imports.pendingAccounts = nil, nil, 0
	if batches != nil {
		result := make(chan error, 1)
		s.imports.lastStride = result
		go func() { result <- s.config.Backup.AwaitChanges(ctx, batches...) }()
	}
	if awaited == nil {
		return nil
	}
	return <-awaited
}

// Settle waits until the backup holds everything written so far. It fails if a
// store may have lost imported accounts.
func (s *Service) Settle(ctx context.Context) error {
	s.imports.mu.Lock()
	defer s.imports.mu.Unlock()
	if s.imports.pending == nil && s.imports.lastStride == nil {
		return s.config.Backup.Settle(ctx)
	}
	earlier := s.nextStride(ctx)
	return cmp.Or(earlier, s.nextStride(ctx))
}

// Export passes every account to each, in pages, by id. It reads the backup,
// once that has caught up, because a scan of Redis has no order and may repeat.
func (s *Service) Export(ctx context.Context, each func([]stored.Account) error) error {
	if err := s.config.Backup.Settle(ctx); err != nil {
		return err
	}
	return s.config.Backup.EachDocument(ctx, each)
}
