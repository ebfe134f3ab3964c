package transfer

import (
	"bufio"
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"strconv"

	"roster/internal/stored"
	"roster/models"
)

// Exporter writes every account to a file.
type Exporter struct {
	Accounts interface {
		Export(ctx context.Context, each func([]stored.Account) error) error
	}
	Profiles interface {
		Load(ctx context.Context, accountIDs []string) (map[string]models.Profile, error)
	}
	Format Format
	// Warn is told what a CSV file has left out.
	Warn func(string)
}

// exported is one line of JSON Lines. Each carries the format's number, so that
// any part of an export is an export.
type exported struct {
	Format        int    `json:"format"`
	ID            string `json:"id"`
	Username      string `json:"username"`
	Email         string `json:"email"`
	PasswordHash  string `json:"password_hash"`
	EmailVerified bool   `json:"email_verified"`
	Disabled      bool   `json:"disabled"`
	CreatedAt     string `json:"created_at"`
	DisplayName   string `json:"display_name,omitempty"`
	Bio           string `json:"bio,omitempty"`
	Website       string `json:"website,omitempty"`
	// Details has no column in a CSV file.
	Details json.RawMessage `json:"details,omitempty"`
}

func newExported(account stored.Account, profile models.Profile) exported {
	account.Details.NeverConfirmed = false // an imported account never expires
	return exported{
		Format: models.Format, ID: account.ID, Username: account.Username, Email: account.Email,
		PasswordHash: account.PasswordHash, EmailVerified: account.EmailVerified, Disabled: account.Disabled,
		CreatedAt:   account.CreatedAt.UTC().Format("2006-01-02T15:04:05.000Z"),
		DisplayName: profile.DisplayName, Bio: profile.Bio, Website: profile.Website,
		Details: json.RawMessage(account.Details.JSON()),
	}
}

func (e exported) csvFields() []string {
	fields := record{
		colUsername: e.Username, colEmail: e.Email, colPasswordHash: e.PasswordHash, colID: e.ID,
		colEmailVerified: strconv.FormatBool(e.EmailVerified), colDisabled: strconv.FormatBool(e.Disabled),
		colCreatedAt: e.CreatedAt, colDisplayName: e.DisplayName, colBio: e.Bio, colWebsite: e.Website,
	}
	for c, field := range fields {
		fields[c] = guardFormulas(field)
	}
	return fields[:]
}

// Run writes the accounts in id order. After an error, the file is incomplete.
func (e Exporter) Run(ctx context.Context, file io.Writer) error {
	out := bufio.NewWriterSize(file, 64<<10)
	write, err := e.start(out)
	if err != nil {
		return err
	}
	withFactors := 0
	err = e.Accounts.Export(ctx, func(page []stored.Account) error {
		ids := make([]string, len(page))
		for i, account := range page {
			ids[i] = account.ID
		}
		profiles, err := e.Profiles.Load(ctx, ids)
		if err != nil {
			return err
		}
		for _, account := range page {
			withFactors += min(1, account.Details.Count())
			if err := write(newExported(account, profiles[account.ID])); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("the export is incomplete: %w", err)
	}
	if e.Format == CSV && withFactors > 0 {
		e.Warn(fmt.Sprintf("CSV has no place for passkeys and authenticator apps, so this file leaves out those of %d account(s). "+
			"After an import, their password alone would sign in, or nothing would. Use --format jsonl to keep them", withFactors))
	}
	return out.Flush()
}

// start writes what comes before the accounts, and returns the function that writes one.
func (e Exporter) start(out *bufio.Writer) (func(exported) error, error) {
	if e.Format == JSONLines {
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		return func(account exported) error { return encoder.Encode(account) }, nil
	}
	// Without the byte-order mark, Excel reads UTF-8 as a legacy code page.
	if _, err := out.WriteRune('\ufeff'); err != nil {
		return nil, err
	}
	table := csv.NewWriter(out) // adopts out as its buffer, so flushing out is enough
	return func(account exported) error { return table.Write(account.csvFields()) }, table.Write(columnNames[:])
}
