package accounts

import (
	"cmp"
	"context"
	"log/slog"

	"roster/internal/stored"
	"roster/models"
)

// Revival is an import that an operator makes of one deleted account.
type Revival struct {
	operator Operator
	id       string
}

// Revival fails with CodeNotFound if no account has ever had the id.
func (o Operator) Revival(ctx context.Context, id string) (Revival, error) {
	owners, err := o.service.store.Owners(ctx, stored.IDClaim.Of(id))
	if err == nil && owners[0] == "" {
		err = errNoAccount
	}
	return Revival{o, id}, cmp.Or(o.badReason, err)
}

// Import is [Service.Import] for only that account. Any obstacle is an error, unless
// it is the account itself, as on a second click.
func (r Revival) Import(ctx context.Context, batch []stored.Account, mode stored.ImportMode) ([]ImportResult, error) {
	if len(batch) != 1 || batch[0].ID != r.id {
		return nil, refuseField(models.CodeInvalid, "row", "row.other_account")
	}
	service, caller := r.operator.service, r.operator.caller
	mode.By = stored.Event{Actor: caller.actor, Address: caller.address(), Particulars: stored.Particulars{Reason: caller.reason}}
	results, err := service.Import(ctx, batch, mode)
	switch {
	case err != nil:
		return nil, err
	case results[0].Outcome == Created:
		service.logSecurity(caller, string(stored.Created), r.id, slog.String("actor", string(caller.actor)))
	case results[0].Outcome == EmailHeld:
		return nil, refuseField(models.CodeEmailTaken, "row", "row.email_taken")
	case results[0].Holder.ID != r.id:
		return nil, refuseField(models.CodeUsernameTaken, "row", "row.username_taken")
	}
	return results, nil
}

// Settle is [Service.Settle].
func (r Revival) Settle(ctx context.Context) error { return r.operator.service.Settle(ctx) }
