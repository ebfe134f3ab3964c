package stored

import (
	"context"
	"errors"
)

// State is what Redis says of itself at one instant.
type State struct {
	Ready bool `json:"ready"`
	// Server is Redis's run_id. The embedded Redis has none.
	Server       string `json:"server"`
	Format       int64  `json:"format,string"`
	Installation string `json:"installation"`
	// Epoch numbers the recovery in force.
	Epoch int64 `json:"epoch,string"`
	// Checked is the epoch of the last finished recovery, or [Rebuilding].
	Checked int64 `json:"checked,string"`
	// Last is the newest change. Trimmed, which has no id, is the newest that has left the stream.
	Last    Position `json:"last"`
	Trimmed Position `json:"trimmed"`

	Accounts int64 `json:"accounts,string"`
	// Backlog counts the changes in the stream, and BacklogMillis is the oldest one's age.
	Backlog       int64   `json:"backlog,string"`
	BacklogMillis int64   `json:"backlog_ms,string"`
	Refusal       Refusal `json:"refusal"`

	// Placed means that Last tells where Redis is in the history. It does not if
	// the state hash was lost, is older than the stream, or a rebuild is under way.
	Placed bool `json:"placed"`
	// Base is where the changes after the backup's position go on from.
	Base Position `json:"base"`
	// LostPage means that a refill has copied a change which Redis no longer has.
	LostPage bool `json:"lost_page"`
	// Damaged means that claims may be missing.
	Damaged bool `json:"damaged"`
	// CaughtUnawares means that Redis thought itself ready when this recovery began.
	CaughtUnawares bool `json:"caught_unawares"`

	// Sealed means that every replica has this epoch, and so cannot be in a later one.
	Sealed       bool  `json:"sealed"`
	MostReplicas int64 `json:"most_replicas,string"`
	Online       int64 `json:"online,string"`
	// Needed is how many replicas must confirm a write.
	Needed int64 `json:"-"`
}

// Rebuilding is [State.Checked] while Redis holds only a part of a rebuild.
const Rebuilding = -1

// Replicates reports whether the replicas can confirm a write without the backup.
func (s State) Replicates() bool { return s.Sealed && s.Online >= s.Needed }

// Writable reports whether Redis takes writes. A full one does take deletions.
func (s State) Writable() bool { return s.Refusal != TooFewReplicas && s.Refusal != DiskFailing }

// Refusal is why writes fail while reads work. It is "" if they do not.
type Refusal string

// The refusals.
const (
	RedisFull      Refusal = "redis_full"
	TooFewReplicas Refusal = "too_few_replicas"
	DiskFailing    Refusal = "disk"
	ClaimsLost     Refusal = "damage"
	BackupStalled  Refusal = "backup"
)

// Refusals gives the cause of each refusal in words.
var Refusals = map[Refusal]string{
	RedisFull:      "Redis has reached maxmemory",
	TooFewReplicas: "Redis has fewer replicas than min-replicas-to-write",
	DiskFailing:    "Redis cannot write to its disk",
	ClaimsLost:     "Redis has lost claims, and awaits their repair",
	BackupStalled:  "they must reach the backup, which is stalled",
}

// Sentence returns "" if writes are not refused.
func (r Refusal) Sentence() string {
	if r == "" {
		return ""
	}
	return "writes are refused, because " + Refusals[r]
}

// Progress is how far the backup has got.
type Progress struct {
	Applied Position
	// RefillUntil is Redis's last change at the time of a refill's latest page.
	RefillUntil Position
	// RefillCursor is where that refill's next page starts, or "" to read none.
	RefillCursor string
}

// Backlog is what the backup lacks, read at one instant.
type Backlog struct {
	State
	// Entries follow [State.Base], and each other, with no gap.
	Entries []Entry
	// Page has accounts and tombstones for a refill.
	Page []Account
	// NextCursor is "0" after the last page, and "" if no page was read.
	NextCursor string
}

// BackupStatus is what the backup says of itself.
type BackupStatus struct {
	RefillOpen bool
	// BlockedBy is the canonical name of an account whose row the database rejects.
	BlockedBy, BlockedReason string
}

// ErrDamaged is the cause of an error about something that Redis may have lost.
var ErrDamaged = errors.New("the record in Redis has lost keys, and awaits their repair from the backup")

// Losses are accounts whose names are claimed, and whose keys are gone.
type Losses struct {
	// IDs has each one's id, by canonical name.
	IDs map[string]string
	// Epoch, Repairs and Last are from the instant at which they were missing.
	Epoch, Repairs int64
	Last           Position

	// NextCursor and EvictionPolicy are set if a page of the claims was searched.
	NextCursor, EvictionPolicy string
}

// Reader reads the record.
type Reader interface {
	// Documents returns, for each canonical name, its account or nil.
	Documents(ctx context.Context, names ...string) ([]*Account, error)
	// Holders returns, for each claim of an id or an email, the account that has it, or nil.
	Holders(ctx context.Context, claims ...ClaimKey) ([]*Account, error)
	// Owners returns each claim's owner, or "".
	Owners(ctx context.Context, claims ...ClaimKey) ([]string, error)
}
