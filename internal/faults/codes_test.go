//go:build linux

package faults

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"

	"roster/internal/testenv"
	"roster/internal/totp"
)

// codeLedger has the accounts whose recovery codes the clients compete for. No client
// changes them in any other way, so counting is enough to judge them.
type codeLedger struct {
	mu      sync.Mutex
	keepers []*keeper
}

type keeper struct {
	number   int
	codes    []string
	turnedOn int64
	// sent is set before a code's first request. accepted has the requests that got a session.
	sent     [10]bool
	accepted [10][]acceptance
}

type acceptance struct {
	period
	via *instance
}

// pick returns the newest keeper and one of its codes, or nil once most have been used.
func (l *codeLedger) pick(random *rand.Rand) (*keeper, int) {
	const mostUsed = 7 // the rest must still be there at the end
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.keepers) == 0 {
		return nil, 0
	}
	k := l.keepers[len(l.keepers)-1]
	if random.IntN(4) == 0 { // a code that a loss of data would bring back
		k = l.keepers[len(l.keepers)-1-random.IntN(min(len(l.keepers), 5))]
	} else if !slices.Contains(k.sent[:mostUsed], false) {
		return nil, 0
	}
	code := random.IntN(mostUsed)
	k.sent[code] = true
	return k, code
}

// addKeeper gives up at the first request that fails.
func (c *client) addKeeper() {
	k := &keeper{number: c.fresh()}
	var last answer
	succeeds := func(r request) bool {
		var err error
		last, err = c.instance.call(r)
		c.troubled = err != nil || last.status >= 300
		return !c.troubled
	}
	if !succeeds(memberSignUp(k.number)) || !succeeds(signInRequest(memberName(k.number), k.number)) {
		return
	}
	session := last.Token
	if !succeeds(request{"POST", "/me/totp", session, map[string]string{"password": passwordText(k.number)}}) {
		return
	}
	app := testenv.AuthenticatorApp{Secret: last.Secret}
	if succeeds(request{"POST", "/me/totp/confirm", session, map[string]string{"code": app.NextCode()}}) {
		k.codes, k.turnedOn = last.RecoveryCodes, c.now()
		c.codes.mu.Lock()
		defer c.codes.mu.Unlock()
		c.codes.keepers = append(c.codes.keepers, k)
	}
}

func (c *client) useRecoveryCode(random *rand.Rand) {
	k, code := c.codes.pick(random)
	if k == nil {
		c.addKeeper()
		return
	}
	r, called := signInRequest(memberName(k.number), k.number), c.now()
	r.body["code"] = k.codes[code]
	a, err := c.instance.call(r)
	o := operation{action: useRecoveryCode, outcome: outcomeOf(useRecoveryCode, a, err)}
	switch {
	case a.Code == "invalid_code":
		o.outcome = wrongPassword
	case o.outcome == "":
		c.t.Errorf("a recovery code got the unexpected answer %+v", a)
	case err == nil && a.status == http.StatusCreated:
		c.codes.mu.Lock()
		k.accepted[code] = append(k.accepted[code], acceptance{period{called, c.now()}, c.instance})
		c.codes.mu.Unlock()
	}
	c.troubled = o.outcome == unknown || o.outcome == unsent
	c.count(o)
}

// auditCodes checks that no code worked twice, that each which worked is gone, and
// that each which nobody sent is still there. The clients must have stopped.
func (r *rig) auditCodes() {
	spent := 0
	for _, k := range r.codes.keepers {
		found, err := r.record.Documents(r.t.Context(), memberName(k.number))
		must(r.t, err)
		if found[0] == nil || found[0].Details.TOTP == nil {
			r.t.Fatalf("%s has lost its second step", memberName(k.number))
		}
		for i, code := range k.codes {
			// A stale Redis from before codes were turned on asks for none, and so spends none.
			uses := len(slices.DeleteFunc(k.accepted[i], func(a acceptance) bool {
				return slices.ContainsFunc(r.staleSpells, func(s *staleSpell) bool {
					return a.until >= s.from && a.from <= s.until && k.turnedOn >= s.divergedAt && slices.Contains(s.instances, a.via)
				})
			}))
			kept := slices.Contains(found[0].Details.TOTP.Recovery, totp.ParseCode(code).RecoveryHash(found[0].ID))
			if uses > 1 || uses == 1 && kept || !k.sent[i] && !kept {
				r.t.Errorf("code %d of %s: sent %t, accepted %d times, still stored %t", i, memberName(k.number), k.sent[i], uses, kept)
			}
			spent += uses
		}
	}
	r.t.Logf("%d recovery codes worked once, and stayed spent", spent)
}
