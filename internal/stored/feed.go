package stored

import (
	"strings"
	"time"

	"roster/models"
)

// CodeCursorExpired is for a cursor after which events may be missing.
const CodeCursorExpired models.Code = "cursor_expired"

// ErrCursorExpired is that refusal.
var ErrCursorExpired error = &models.Error{
	Code: CodeCursorExpired, Detail: "Events after this cursor are gone. Read all accounts again, and go on from a new cursor.",
}

// Published is an event as the feed and a webhook show it.
type Published struct {
	ID        string        `json:"id"`
	Type      EventType     `json:"type"`
	Timestamp time.Time     `json:"timestamp"`
	Data      PublishedData `json:"data"`
	Position  Position      `json:"-"`
}

// PublishedData keeps only the id and the actor once its account is deleted.
type PublishedData struct {
	AccountID string `json:"account_id,omitzero"`
	Actor     Actor  `json:"actor"`
	Address   string `json:"address,omitzero"`
	EventData
}

// EventData is the data column of an event's row.
type EventData struct {
	*Snapshot
	Particulars
}

// Snapshot is an account as a change left it.
type Snapshot struct {
	Username      string `json:"username"`
	Email         string `json:"email"`
	EmailVerified bool   `json:"email_verified"`
	Disabled      bool   `json:"disabled"`
	Admin         bool   `json:"admin"`
}

// FeedQuery asks for events, oldest first.
type FeedQuery struct {
	// After is nil to start at the oldest event after which none is missing.
	After *Position
	// AtEnd asks only where the feed ends.
	AtEnd bool
	// AccountID, unless it is "", asks for one account's history. That is all that
	// is kept of it, also from before a gap.
	AccountID string
	Limit     int
}

// FeedPage answers a [FeedQuery].
type FeedPage struct {
	Events []Published
	// Next is where to go on. From is where the feed starts.
	Next, From Position
}

// Cursor spells a position so that a URL needs no escaping.
func (p Position) Cursor() string { return p.Version.String() + "_" + p.ID }

// ParseCursor is the inverse of [Position.Cursor].
func ParseCursor(cursor string) (p Position, ok bool) {
	version, id, found := strings.Cut(cursor, "_")
	err := p.UnmarshalText([]byte(version + "/" + id))
	return p, err == nil && found
}
