//go:build linux

package faults

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/anishathalye/porcupine"
)

// A pool is small, so that clients collide all the time.
const poolNames, poolEmails = 2, 3

// account has password 0 if the name is free. No password is set twice, so it
// also tells one owner of a name from the next. A passkey is numbered as a password is.
type account struct {
	password, email int
	hold            hold
}

// hold says whether the pool's other name is kept for an account, which once had it.
type hold int

const (
	notHeld hold = iota
	held
	// perhapsHeld is for an account whose deletion may be lost after it freed the name.
	perhapsHeld
)

func (a account) is(password, email int) bool { return a.password == password && a.email == email }

// noEmail is the email of an account that a merge has put back without one.
const noEmail = -1

// world is what a pool's names hold at one instant.
type world [poolNames]account

func (w world) holder(email int) int {
	return slices.IndexFunc(w[:], func(a account) bool { return a.password != 0 && a.email == email })
}

// find returns the name of the account with a password, or -1. A session outlives a rename.
func (w world) find(password int) int {
	return slices.IndexFunc(w[:], func(a account) bool { return a.password == password })
}

func (w world) mayBeFree(name int) bool { return w[name].password == 0 && w[1-name].hold != held }

type action string

const (
	signUp         action = "sign-up"
	passkeySignUp  action = "passkey sign-up"
	checkName      action = "name check"
	signIn         action = "sign-in"
	signInByEmail  action = "sign-in by email"
	changePassword action = "password change"
	requestEmail   action = "email request"
	confirmEmail   action = "email change"
	// rename has the new name in its operation.
	rename        action = "rename"
	deleteAccount action = "deletion"
	// useRecoveryCode is counted, but is judged outside the pools.
	useRecoveryCode action = "recovery code"
	audit           action = "audit"
)

var (
	writes  = []action{signUp, passkeySignUp, changePassword, confirmEmail, rename, deleteAccount}
	actions = append([]action{checkName, signIn, signInByEmail, requestEmail, useRecoveryCode}, writes...)
)

type outcome string

const (
	succeeded     outcome = "ok"
	nameTaken     outcome = "name taken"
	emailTaken    outcome = "email taken"
	wrongPassword outcome = "wrong password"
	// lapsed is a session, link or challenge that no longer works. None is backed up, so
	// this says nothing about the account.
	lapsed outcome = "lapsed"
	// unknown is a 503, a timeout or a broken connection.
	unknown outcome = "unknown"
	// unsent is a connection that was refused.
	unsent outcome = "unsent"
)

// operation is a request and its answer. Names and emails are indexes into a pool.
type operation struct {
	action                             action
	name, email, password, newPassword int
	outcome                            outcome
	// born is the name that the account signed up with.
	born int
	// via is the instance that was asked.
	via *instance
	// seen is what an audit found.
	seen world
}

func (o operation) String() string {
	if o.action == audit {
		return fmt.Sprint("audit: ", o.seen)
	}
	return fmt.Sprintf("%s(name %d, email %d, password %d, new %d): %s", o.action, o.name, o.email, o.password, o.newPassword, o.outcome)
}

func (o operation) isWrite() bool { return slices.Contains(writes, o.action) }

// mayHaveWritten is false for a refused write, which has only read.
func (o operation) mayHaveWritten() bool {
	return o.isWrite() && (o.outcome == succeeded || o.outcome == unknown)
}

// apply returns the world after a write, and whether the write is allowed in w.
func (o operation) apply(w world) (world, bool) {
	if o.action == signUp || o.action == passkeySignUp {
		allowed := w.mayBeFree(o.name) && w.holder(o.email) < 0
		w[o.name] = account{password: o.password, email: o.email}
		return w, allowed
	}
	at := w.find(o.password)
	if at < 0 {
		return w, false
	}
	mine, allowed := &w[at], true
	switch o.action {
	case rename:
		if at != o.name {
			allowed = w[o.name].password == 0
			w[o.name], w[at] = account{mine.password, mine.email, held}, account{}
		}
	case changePassword:
		mine.password = o.newPassword
	case confirmEmail:
		allowed = w.holder(o.email) < 0
		mine.email = o.email
	case deleteAccount:
		*mine = account{}
	}
	return w, allowed
}

// trueIn reports whether an answer that changed nothing is right in w.
func (o operation) trueIn(w world) bool {
	switch {
	case o.action == audit:
		return slices.EqualFunc(w[:], o.seen[:], func(a, seen account) bool { return a.is(seen.password, seen.email) })
	case o.outcome == nameTaken:
		return w[o.name].password != 0 || o.action != rename && w[1-o.name].hold != notHeld
	case o.outcome == emailTaken:
		return w.holder(o.email) >= 0
	case o.outcome == wrongPassword && o.action == signInByEmail:
		return !slices.ContainsFunc(w[:], func(a account) bool { return a.is(o.password, o.email) })
	case o.outcome == wrongPassword:
		return w[o.name].password != o.password
	case o.action == checkName:
		return w.mayBeFree(o.name)
	case o.action == requestEmail:
		return w.holder(o.email) < 0
	default: // a sign-in, which returned the account
		return w[o.name].is(o.password, o.email)
	}
}

// model's state is the sorted set of worlds that the answers so far allow.
//
// A write with an unknown outcome adds the worlds in which it landed. An
// acknowledged write leaves only those. A read rules out the worlds that
// contradict it, unless seenMayBeLost: where Redis can lose its newest writes,
// one that was never acknowledged may be seen, and then be gone.
func model(seenMayBeLost bool) porcupine.Model {
	return porcupine.Model{
		Init: func() any { return []world{{}} },
		Step: func(state, input, _ any) (bool, any) {
			worlds, o := state.([]world), input.(operation)
			var next []world
			if o.outcome == unknown {
				next = slices.Clone(worlds)
			}
			changes := o.mayHaveWritten()
			for _, w := range worlds {
				if !changes {
					if o.trueIn(w) {
						next = append(next, w)
					}
				} else if after, allowed := o.apply(w); allowed {
					next = append(next, after)
				}
			}
			if seenMayBeLost && o.outcome == unknown && (o.action == deleteAccount || o.action == confirmEmail) {
				next = append(next, o.partlyLost(worlds)...)
			}
			if !changes && seenMayBeLost {
				return len(next) > 0, worlds
			}
			slices.SortFunc(next, compareWorlds)
			return len(next) > 0, slices.Compact(next)
		},
		Equal:             func(a, b any) bool { return slices.Equal(a.([]world), b.([]world)) },
		DescribeOperation: func(input, _ any) string { return input.(operation).String() },
	}
}

// partlyLost returns the worlds in which the write freed its account's email or former
// name, and was then lost with the stream.
func (o operation) partlyLost(worlds []world) []world {
	var found []world
	for _, w := range worlds {
		if at := w.find(o.password); at >= 0 {
			if o.action == deleteAccount && w[at].hold == held {
				w[at].hold = perhapsHeld
				found = append(found, w)
			}
			w[at].email = noEmail
			found = append(found, w)
		}
	}
	return found
}

func compareWorlds(a, b world) int {
	return slices.CompareFunc(a[:], b[:], func(a, b account) int { return cmp.Or(a.password-b.password, a.email-b.email, int(a.hold-b.hold)) })
}

// entry lets a write with an unknown outcome land at any later time.
func entry(client int, o operation, called, returned int64) porcupine.Operation {
	if o.outcome == unknown {
		returned = math.MaxInt64
	}
	return porcupine.Operation{ClientId: client, Input: o, Call: called, Return: returned}
}

func TestModelJudgesHistories(t *testing.T) {
	var (
		created   = operation{action: signUp, password: 1, outcome: succeeded}
		perhaps   = operation{action: signUp, password: 1, outcome: unknown}
		deleted   = operation{action: deleteAccount, password: 1, outcome: succeeded}
		available = operation{action: checkName, outcome: succeeded}
		taken     = operation{action: checkName, outcome: nameTaken}
		signedIn  = operation{action: signIn, password: 1, outcome: succeeded}
		changed   = operation{action: changePassword, password: 1, newPassword: 2, outcome: succeeded}
		renamed   = operation{action: rename, name: 1, password: 1, outcome: succeeded}
	)
	for _, c := range []struct {
		name          string
		history       []operation
		strict, lossy bool
	}{
		{"a name is used again", []operation{created, signedIn, deleted, available, {action: signUp, password: 2, outcome: succeeded}}, true, true},
		{"a former name is held until the deletion", []operation{created, renamed, taken, deleted, available}, true, true},
		{"a former name is given away", []operation{created, renamed, available}, false, false},
		{"a former name signs in", []operation{created, renamed, signedIn}, false, false},
		{"an account has two names", []operation{created, renamed, {action: audit, seen: world{{password: 1}, {password: 1}}}}, false, false},
		{"a rename is undone", []operation{created, renamed, {action: audit, seen: world{{password: 1}}}}, false, false},
		{"an unknown write lands late", []operation{perhaps, available, taken}, true, true},
		{"an unknown write never lands", []operation{perhaps, {action: audit}}, true, true},
		{"an unknown write is seen and lost", []operation{perhaps, taken, available}, false, true},
		{"an unknown deletion is lost, and its email is not", []operation{
			created, {action: deleteAccount, password: 1, outcome: unknown}, {action: signUp, name: 1, password: 2, outcome: succeeded},
			{action: audit, seen: world{{password: 1, email: noEmail}, {password: 2}}},
		}, false, true},
		{"an email is lost for no reason", []operation{created, {action: audit, seen: world{{password: 1, email: noEmail}}}}, false, false},
		{"a write on top of an unknown one is lost", []operation{perhaps, changed, available}, false, false},
		{"a name is given away", []operation{created, {action: signUp, email: 1, password: 2, outcome: succeeded}}, false, false},
		{"an email is given away", []operation{created, {action: signUp, name: 1, password: 2, outcome: succeeded}}, false, false},
		{"a held name is available", []operation{created, available}, false, false},
		{"the right password is wrong", []operation{created, {action: signIn, password: 1, outcome: wrongPassword}}, false, false},
		{"an old password works", []operation{created, changed, signedIn}, false, false},
		{"a deleted account is back", []operation{created, deleted, taken}, false, false},
		{"the stores lack an account", []operation{created, {action: audit}}, false, false},
	} {
		var history []porcupine.Operation
		for i, o := range c.history {
			history = append(history, entry(0, o, int64(2*i), int64(2*i+1)))
		}
		for lossy, want := range map[bool]bool{false: c.strict, true: c.lossy} {
			if got := porcupine.CheckOperations(model(lossy), history); got != want {
				t.Errorf("%s, with seenMayBeLost %t: accepted is %t, want %t", c.name, lossy, got, want)
			}
		}
	}
}
