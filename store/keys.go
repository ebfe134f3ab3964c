package store

// Every key shares one hash tag, so that a single script can change an account,
// its indexes and the change stream together, even on a Cluster.
const tag = "{roster}:"

// LockPrefix, followed by a canonical username, is the key of that name's lock.
const LockPrefix = tag + "lock:"

const (
	stateKey   = tag + "state"   // hash: the marks
	changesKey = tag + "changes" // stream: the writes that the backup has yet to take
	idsKey     = tag + "ids"     // set: every id ever used, so that an import cannot reuse one

	accountPrefix = tag + "account:"
	emailPrefix   = tag + "email:"
)

func accountKey(name string) string { return accountPrefix + name }

// emailKey holds the name of the address's owner.
func emailKey(email string) string { return emailPrefix + email }

// receiptKey remembers which request created the account.
func receiptKey(name string) string { return tag + "receipt:" + name }

// grantsKey is a hash of an account's sessions or mail links, by token hash.
func grantsKey(kind GrantKind, name string) string { return tag + string(kind) + ":" + name }
