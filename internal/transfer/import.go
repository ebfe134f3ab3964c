package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"

	"roster/internal/accounts"
	"roster/internal/stored"
	"roster/models"
)

const batchRows = 500

// Importer adds the accounts of a file. It never overwrites, so the same import
// can be run again after an interruption.
type Importer struct {
	Accounts interface {
		Import(ctx context.Context, batch []stored.Account, mode stored.ImportMode) ([]accounts.ImportResult, error)
		Settle(ctx context.Context) error
	}
	Profiles interface {
		AddMissing(ctx context.Context, profiles map[string]models.Profile) error
	}
	Format    Format
	DateOrder DateOrder
	DryRun    bool
	// Revive lets a row bring back a deleted account under its old id.
	Revive bool
	// Refused hears of each bad or conflicting row, in the file's order.
	Refused func(line int, cause error)
	// Note hears what the operator should know, but refuses nothing.
	Note func(string)
}

// Summary counts the rows of an import.
type Summary struct {
	// Skipped counts the rows that were already there.
	Created, Skipped, Refused int
}

// row is a record and the line where it starts, or the reason that the line is refused.
type row struct {
	line    int
	record  record
	details stored.Details
	err     error
}

type rowReader interface {
	// next returns io.EOF after the last row. Any other error ends the import.
	next() (row, error)
}

// pendingRow is an entry that waits for its batch, or a refusal that waits for its turn.
type pendingRow struct {
	line int
	entry
	details stored.Details
	err     error
}

// Run imports the file. A refused row is no error. After an error, the summary
// counts the rows that were dealt with before it.
func (im Importer) Run(ctx context.Context, file io.Reader) (Summary, error) {
	rows, err := im.open(file)
	if err != nil {
		return Summary{}, err
	}
	run := importRun{Importer: im}
	if im.DryRun {
		run.rehearsal = newRehearsal(maxRehearsedRows, im.Note)
	}
	batch := make([]pendingRow, 0, batchRows)
	var readErr error
	for readErr == nil {
		if batch, readErr = im.fill(batch[:0], rows); len(batch) == 0 {
			break
		}
		if err := run.apply(ctx, batch); err != nil {
			return run.summary, fmt.Errorf("stopped at line %d; run the same command again to go on: %w", batch[0].line, err)
		}
	}
	if !im.DryRun {
		if err := im.Accounts.Settle(ctx); err != nil {
			return run.summary, fmt.Errorf("the backup has not confirmed the import; run the same command again: %w", err)
		}
	}
	if errors.Is(readErr, io.EOF) {
		return run.summary, nil
	}
	return run.summary, readErr
}

func (im Importer) open(file io.Reader) (rowReader, error) {
	if im.Format == JSONLines {
		return &jsonlReader{lines: newLineReader(file), note: im.Note}, nil
	}
	return newCSVReader(newLineReader(file), im.Note)
}

// fill reads rows until the batch is full, or the reader fails or ends.
func (im Importer) fill(batch []pendingRow, rows rowReader) ([]pendingRow, error) {
	for len(batch) < batchRows {
		next, err := rows.next()
		if err != nil {
			return batch, err
		}
		pending := pendingRow{line: next.line, details: next.details, err: next.err}
		if pending.err == nil {
			pending.entry, pending.err = next.record.parse(im.DateOrder)
		}
		// A passkey and a sealed secret both name their account's id.
		if pending.err == nil && pending.details.Count() > 0 && !pending.ownID {
			pending.err = errors.New("id: missing, and the account's passkeys and authenticator app work only with its own id")
		}
		batch = append(batch, pending)
		// The rest of such a line may take long to pass over, so it is reported first.
		if errors.Is(next.err, errTooLong) {
			break
		}
	}
	return batch, nil
}

type importRun struct {
	Importer
	rehearsal *rehearsal
	summary   Summary
}

func (r *importRun) apply(ctx context.Context, batch []pendingRow) error {
	results, err := r.store(ctx, batch)
	if err != nil {
		return err
	}
	profiles := map[string]models.Profile{}
	for _, row := range batch {
		if row.err != nil {
			r.refuse(row.line, row.err)
			continue
		}
		result := results[0]
		results = results[1:]
		outcome := judge(row.entry, result)
		if r.DryRun {
			outcome = r.rehearsal.judge(row.entry, outcome)
		}
		owner := row.account.ID
		switch outcome {
		case created:
			r.summary.Created++
		case alreadyThere:
			r.summary.Skipped++
			// An interrupted run may have stored the account, but not its profile.
			owner = result.Holder.ID
		default:
			r.refuse(row.line, outcome.conflict(row.account))
			continue
		}
		if _, given := profiles[owner]; !given && row.profile != (models.Profile{}) {
			profiles[owner] = row.profile
		}
	}
	if r.DryRun || len(profiles) == 0 {
		return nil
	}
	// A profile is refused for as long as the backup has its account as deleted.
	if r.Revive {
		if err := r.Accounts.Settle(ctx); err != nil {
			return err
		}
	}
	return r.Profiles.AddMissing(ctx, profiles)
}

// store returns a result for each row that is not refused already.
func (r *importRun) store(ctx context.Context, batch []pendingRow) ([]accounts.ImportResult, error) {
	valid := make([]stored.Account, 0, len(batch))
	for _, row := range batch {
		if row.err == nil {
			valid = append(valid, stored.Account{Account: row.account, Details: row.details})
		}
	}
	if len(valid) == 0 {
		return nil, ctx.Err()
	}
	return r.Accounts.Import(ctx, valid, stored.ImportMode{DryRun: r.DryRun, Revive: r.Revive})
}

func (r *importRun) refuse(line int, cause error) {
	r.summary.Refused++
	r.Refused(line, cause)
}
