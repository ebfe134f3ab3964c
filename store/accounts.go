package store

import (
	"context"
	"time"

	"roster/models"
)

const receiptTTL = 24 * time.Hour

var (
	createScript = newScript("require_ready", "changes", "create")
	updateScript = newScript("require_ready", "changes", "update")
	deleteScript = newScript("require_ready", "changes", "delete")
	importScript = newScript("require_ready", "changes", "import")
)

// Holder is a holding of a name's lock. A write is refused with models.CodeBusy
// unless the fence's key still has the fence's value.
type Holder interface {
	Fence() (key, value string)
}

// Claims is what stands in the way of a sign-up.
type Claims struct {
	// Account has the name, or is nil.
	Account *models.Account
	// Receipt is what Create was given for that name, for 24 hours.
	Receipt string
	// EmailOwner is the canonical name of the account that has the email, or "".
	EmailOwner string
}

// Claims looks up a canonical name and email at one instant.
func (s *Store) Claims(ctx context.Context, name, email string) (Claims, error) {
	values, err := s.read(ctx, accountKey(name), receiptKey(name), emailKey(email))
	if err != nil {
		return Claims{}, err
	}
	account, err := decodeAccount(name, values[0])
	return Claims{Account: account, Receipt: values[1], EmailOwner: values[2]}, err
}

// Taken reports whether an account has the canonical name.
func (s *Store) Taken(ctx context.Context, name string) (bool, error) {
	values, err := s.read(ctx, accountKey(name))
	return err == nil && values[0] != "", err
}

// Create writes a new account, and keeps the receipt unless it is empty. It
// fails with models.CodeUsernameTaken or models.CodeEmailTaken.
func (s *Store) Create(ctx context.Context, holder Holder, account models.Account, receipt string) (models.Version, error) {
	name := account.UsernameKey
	lockKey, lockValue := holder.Fence()
	version, _, err := s.write(ctx, createScript,
		[]string{stateKey, changesKey, lockKey, accountKey(name), emailKey(account.EmailKey), idsKey, receiptKey(name)},
		lockValue, name, snapshotOf(account).encode(), account.ID, receipt, receiptTTL.Milliseconds())
	return version, err
}

// Edit is one change to an account.
type Edit struct {
	// Before is the account as read under the lock, and After what it becomes.
	// A new stamp ends all sessions and links, and a new email ends all links.
	Before, After models.Account
	// KeepSession is the id of a session that outlives a new stamp, or "".
	KeepSession string
	// SpendLink is the id of a link that this change uses up, or "".
	SpendLink string
}

// Update applies an edit. It fails with models.CodeEmailTaken, or with
// models.CodeBusy if the account is no longer at Before's version.
func (s *Store) Update(ctx context.Context, holder Holder, edit Edit) (models.Version, error) {
	name := edit.Before.UsernameKey
	lockKey, lockValue := holder.Fence()
	version, _, err := s.write(ctx, updateScript,
		[]string{
			stateKey, changesKey, lockKey, accountKey(name),
			emailKey(edit.Before.EmailKey), emailKey(edit.After.EmailKey), grantsKey(Sessions, name), grantsKey(Links, name),
		},
		lockValue, name, snapshotOf(edit.After).encode(), edit.Before.Version.String(), edit.KeepSession, edit.SpendLink)
	return version, err
}

// Delete removes an account as read under the lock, with all that belongs to
// it, and leaves a tombstone for the backup.
func (s *Store) Delete(ctx context.Context, holder Holder, account models.Account) (models.Version, error) {
	name := account.UsernameKey
	lockKey, lockValue := holder.Fence()
	version, _, err := s.write(ctx, deleteScript,
		[]string{
			stateKey, changesKey, lockKey, accountKey(name),
			emailKey(account.EmailKey), grantsKey(Sessions, name), grantsKey(Links, name), receiptKey(name),
		},
		lockValue, name, snapshot{ID: account.ID, Deleted: true}.encode(), account.Version.String())
	return version, err
}

// Obstacle is why an account was not imported. The zero value means that it was.
type Obstacle struct {
	// NameHolder has the name, or is nil.
	NameHolder *models.Account
	EmailTaken bool
	// IDUsed is set if any account, even a deleted one, has had the id.
	IDUsed bool
}

// Import creates, in one step, those of the accounts that nothing is in the way
// of. It needs no lock: it changes no account, and a sign-up that holds a name's
// lock checks again as it commits. It returns the newest version in the record.
func (s *Store) Import(ctx context.Context, accounts []models.Account, dryRun bool) ([]Obstacle, models.Version, error) {
	keys := append(make([]string, 0, 3+2*len(accounts)), stateKey, changesKey, idsKey)
	args := append(make([]any, 0, 1+3*len(accounts)), dryRun)
	for _, account := range accounts {
		keys = append(keys, accountKey(account.UsernameKey), emailKey(account.EmailKey))
		args = append(args, account.UsernameKey, snapshotOf(account).encode(), account.ID)
	}
	version, outcomes, err := s.write(ctx, importScript, keys, args...)
	if err != nil {
		return nil, version, err
	}
	obstacles := make([]Obstacle, len(accounts))
	for i, outcome := range outcomes {
		switch outcome {
		case "email":
			obstacles[i].EmailTaken = true
		case "id":
			obstacles[i].IDUsed = true
		default:
			if obstacles[i].NameHolder, err = decodeAccount(accounts[i].UsernameKey, outcome); err != nil {
				return nil, version, err
			}
		}
	}
	return obstacles, version, nil
}
