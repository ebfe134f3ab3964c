package transfer

import (
	"fmt"
	"hash/maphash"

	"roster/internal/accounts"
	"roster/models"
)

// verdict is what becomes of a valid row.
type verdict int

const (
	created verdict = iota
	alreadyThere
	nameHeldWithOtherEmail
	nameHeldWithOtherID
	nameKept
	emailHeld
	idUsed
)

func judge(e entry, result accounts.ImportResult) verdict {
	switch result.Outcome {
	case accounts.NameHeld:
		if result.Holder.ID == "" {
			return nameKept
		}
		return judgeHolder(e, result.Holder.EmailKey == e.account.EmailKey, result.Holder.ID == e.account.ID)
	case accounts.EmailHeld:
		return emailHeld
	case accounts.IDUsed:
		return idUsed
	}
	return created
}

// judgeHolder does not compare hashes: a sign-in since the last run upgrades them.
func judgeHolder(e entry, sameEmail, sameID bool) verdict {
	switch {
	case !sameEmail:
		return nameHeldWithOtherEmail
	case e.ownID && !sameID:
		return nameHeldWithOtherID
	}
	return alreadyThere
}

func (v verdict) conflict(account models.Account) error {
	switch v {
	case nameHeldWithOtherEmail:
		return fmt.Errorf("username: %q is taken by an account with another email address", account.Username)
	case nameHeldWithOtherID:
		return fmt.Errorf("username: %q is taken by an account with another id", account.Username)
	case nameKept:
		return fmt.Errorf("username: %q is held for an account that had it until a recent rename", account.Username)
	case emailHeld:
		return fmt.Errorf("email: %q is taken by another account", account.Email)
	}
	return fmt.Errorf("id: %q belongs, or once belonged, to another account; --revive brings back a deleted one", account.ID)
}

// maxRehearsedRows keeps a rehearsal's three maps to about 55 MB.
const maxRehearsedRows = 750_000

// rehearsal remembers the accounts that a dry run would have created, so that
// later rows meet them as in a real run. It keeps fingerprints, not text.
type rehearsal struct {
	seed        maphash.Seed
	names       map[uint64]rehearsedHolder
	emails, ids map[uint64]struct{}
	maxRows     int
	overflowed  bool
	note        func(string)
}

type rehearsedHolder struct{ email, id uint32 }

func newRehearsal(maxRows int, note func(string)) *rehearsal {
	return &rehearsal{
		seed:  maphash.MakeSeed(),
		names: map[uint64]rehearsedHolder{}, emails: map[uint64]struct{}{}, ids: map[uint64]struct{}{},
		maxRows: maxRows, note: note,
	}
}

// judge amends the store's verdict. Like the store, it looks at the name, then the email, then the id.
func (r *rehearsal) judge(e entry, stored verdict) verdict {
	name := maphash.String(r.seed, e.account.UsernameKey)
	email := maphash.String(r.seed, e.account.EmailKey)
	id := maphash.String(r.seed, e.account.ID)
	if holder, held := r.names[name]; held {
		return judgeHolder(e, holder.email == uint32(email), holder.id == uint32(id))
	}
	if _, held := r.emails[email]; held && (stored == created || stored == idUsed) {
		return emailHeld
	}
	if stored != created {
		return stored
	}
	if _, used := r.ids[id]; used {
		return idUsed
	}
	if len(r.names) < r.maxRows {
		r.names[name] = rehearsedHolder{uint32(email), uint32(id)}
		r.emails[email] = struct{}{}
		if e.ownID {
			r.ids[id] = struct{}{}
		}
	} else if !r.overflowed {
		r.overflowed = true
		r.note(fmt.Sprintf("a dry run remembers %d new rows: it will miss duplicates among the rows after those", r.maxRows))
	}
	return created
}
