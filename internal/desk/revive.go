package desk

import (
	"context"
	"strings"

	"roster/internal/accounts"
	"roster/internal/transfer"
	"roster/models"
)

// Revive brings a deleted account back from its line of a JSON Lines export, as
// `import --revive` does.
func (d *Desk) Revive(ctx context.Context, operator accounts.Operator, id, row string) error {
	revival, err := operator.Revival(ctx, id)
	if err != nil {
		return err
	}
	refusal := &models.Error{Code: models.CodeInvalid, Detail: "The row must be one line.", Fields: []models.FieldError{{Field: "row", Reason: "row.invalid"}}}
	if row = strings.TrimSpace(row); strings.ContainsAny(row, "\r\n") {
		return refusal
	}
	summary, err := transfer.Importer{
		Accounts: revival, Profiles: d.Profiles, Format: transfer.JSONLines, Revive: true,
		Refused: func(_ int, cause error) { refusal.Detail = "The row is refused: " + cause.Error() },
		Note:    func(string) {},
	}.Run(ctx, strings.NewReader(row))
	switch {
	case models.CodeOf(err) != "":
		return err
	case err != nil:
		refusal.Detail = "The row is refused: " + err.Error()
	case summary.Created+summary.Skipped == 1:
		return nil
	}
	return refusal
}
