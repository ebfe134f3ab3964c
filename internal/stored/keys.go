package stored

import "strings"

// Tag starts every key. Keys with one hash tag live on one node of a Cluster, so
// a single script can change an account, its claims and both queues together.
const Tag = "{roster}:"

// The keys of which there is one.
const (
	StateKey   = Tag + "state"   // hash: the marks
	ChangesKey = Tag + "changes" // stream: the changes that the backup has yet to take
	ClaimsKey  = Tag + "claims"  // hash: the owner of each id, name and email
	ProbeKey   = Tag + "probe"   // never exists: a write to it shows whether Redis takes writes

	OutboxKey        = Tag + "outbox"         // hash: the waiting mail, by id
	OutboxDueKey     = OutboxKey + ":due"     // sorted set: when to try each mail next
	OutboxSendingKey = OutboxKey + ":sending" // hash: the mail being sent to each address
)

// The keys of which there is one for each account. Its canonical name follows.
const (
	AccountPrefix  = Tag + "account:"
	LockPrefix     = Tag + "lock:"
	ReceiptPrefix  = Tag + "receipt:"  // which request created the account
	SessionsPrefix = Tag + "sessions:" // hash: sessions, by their token's hash
	LinksPrefix    = Tag + "links:"    // hash: the links in mail, likewise
	MovedPrefix    = Tag + "moved:"    // hash: the id of the account that took each of those to another name
)

// UndoPrefix, with a token's hash, holds an [UndoLink].
const UndoPrefix = Tag + "undo:"

// InvitationPrefix, with a token's hash, holds an [Invitation].
const InvitationPrefix = Tag + "invitation:"

// InvitationsKey is a sorted set: when each invitation expires, by its token's hash.
const InvitationsKey = Tag + "invitations"

// ChallengePrefix, with a kind and a token's hash, holds a [Challenge].
const ChallengePrefix = Tag + "challenge:"

// OutboxQueuedPrefix, with a mail's id, says for a minute that the mail has been queued.
const OutboxQueuedPrefix = OutboxKey + ":queued:"

// Format1IDsKey is format 1's set of every id. The upgrade turns it into claims.
const Format1IDsKey = Tag + "ids"

// OnlyInRedis reports whether a key holds users' data of which the backup has no copy.
func OnlyInRedis(key string) bool {
	for _, prefix := range []string{SessionsPrefix, LinksPrefix, MovedPrefix, UndoPrefix, InvitationPrefix, InvitationsKey, ChallengePrefix, ReceiptPrefix, OutboxKey} {
		if strings.HasPrefix(key, prefix) {
			return true
		}
	}
	return false
}
