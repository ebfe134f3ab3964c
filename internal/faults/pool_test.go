//go:build linux

package faults

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"github.com/anishathalye/porcupine"

	"roster/internal/stored"
)

// Checking a history takes time exponential in its writes with unknown outcomes.
// So a pool takes no more writes after these many, and is only read from then on.
const poolUnknowns, poolOperations = 3, 400

// pool is a few names and emails that share nothing with other pools, so that
// its history can be checked alone.
type pool struct {
	number int

	mu        sync.Mutex
	history   []porcupine.Operation
	unknowns  int
	passwords [poolNames][]int // all that may have been set, the likeliest last
}

func (p *pool) namePrefix() string { return fmt.Sprintf("user-%d-", p.number) }

func (p *pool) name(index int) string { return fmt.Sprint(p.namePrefix(), index) }

// parsePoolName is the inverse of name.
func parsePoolName(username string) (number, index int, ok bool) {
	_, err := fmt.Sscanf(username, "user-%d-%d", &number, &index)
	return number, index, err == nil
}

func (p *pool) email(index int) string {
	return fmt.Sprintf("acontendedmailbox-%d-%d@example.com", p.number, index)
}

// spelling writes a number into an address's capital letters. It is still the
// same address to Roster, and tells which request a mail answers.
func (p *pool) spelling(index, number int) string {
	letters := []byte(p.email(index))
	for i := range strings.IndexByte(p.email(index), '-') {
		if number>>i&1 == 1 {
			letters[i] -= 'a' - 'A'
		}
	}
	return string(letters)
}

// identify returns the indexes of a name and an email, or false if either is not the pool's.
func (p *pool) identify(username, address string) (name, email int, ok bool) {
	for name = range poolNames {
		if p.name(name) == username && stored.IsNoEmail(address) {
			return name, noEmail, true
		}
		for email = range poolEmails {
			if p.name(name) == username && strings.EqualFold(p.email(email), address) {
				return name, email, true
			}
		}
	}
	return 0, 0, false
}

func passwordText(number int) string { return fmt.Sprintf("lantern orchard %d quietly", number) }

func (p *pool) record(client int, o operation, called, returned int64) {
	if o.outcome == lapsed || o.outcome == unsent || o.outcome == unknown && !o.isWrite() {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.history = append(p.history, entry(client, o, called, returned))
	if o.outcome == unknown {
		p.unknowns++
	}
	if likely := max(o.password, o.newPassword); likely != 0 && (o.outcome == succeeded || o.outcome == unknown) {
		others := slices.DeleteFunc(p.passwords[o.name], func(password int) bool { return password == likely })
		p.passwords[o.name] = append(others, likely)
	}
}

func (p *pool) full() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.unknowns >= poolUnknowns || len(p.history) >= poolOperations
}

// guess returns mostly the name's likeliest password, and at times an earlier one.
func (p *pool) guess(random *rand.Rand, name int) (password int, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	known := p.passwords[name]
	if len(known) == 0 {
		return 0, false
	}
	back := 0
	if random.IntN(4) == 0 {
		back = random.IntN(min(len(known), 5))
	}
	return known[len(known)-1-back], true
}
