//go:build linux

package faults

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const (
	clients = 6
	// A client rests for up to this long between actions, which bounds the load.
	rest = 20 * time.Millisecond
)

// workload is the clients, and all that they have been told.
type workload struct {
	t       *testing.T
	began   time.Time
	postbox *postbox
	serial  atomic.Int64
	// Each client holds busy for reading while it acts.
	busy sync.RWMutex
	// namesByID has the first name of every account that has signed in, and so of every
	// deleted or renamed one. bornAs has that name's index, for each password.
	namesByID, bornAs sync.Map
	// devices has each *passkey.Device under the number that stands for it.
	devices sync.Map
	codes   codeLedger

	mu      sync.Mutex
	pools   []*pool
	current *pool
	counts  map[action]map[outcome]int
}

func newWorkload(t *testing.T, mailDir string) *workload {
	w := &workload{t: t, began: time.Now(), postbox: &postbox{dir: mailDir, tokens: map[string]string{}}, counts: map[action]map[outcome]int{}}
	for _, a := range actions {
		w.counts[a] = map[outcome]int{}
	}
	return w
}

// start sets the clients to work, half on each instance, until stop returns.
func (w *workload) start(instances []*instance) (stop func()) {
	var stopping atomic.Bool
	var running sync.WaitGroup
	for id := range clients {
		running.Go(func() {
			c := &client{workload: w, id: id, instance: instances[id%len(instances)]}
			random := rand.New(rand.NewPCG(*seed, uint64(id)))
			for !stopping.Load() {
				w.busy.RLock()
				c.act(random)
				w.busy.RUnlock()
				time.Sleep(time.Duration(random.Int64N(int64(rest))))
			}
		})
	}
	return func() {
		stopping.Store(true)
		running.Wait()
	}
}

// still waits for the clients' requests to end, and lets no more start.
func (w *workload) still() (resume func()) {
	w.busy.Lock()
	return sync.OnceFunc(w.busy.Unlock)
}

// director returns a client for a fault that scripts its own requests.
func (w *workload) director(in *instance) *client {
	return &client{workload: w, id: clients, instance: in}
}

func (w *workload) birthName(password int) int {
	name, _ := w.bornAs.Load(password)
	index, _ := name.(int)
	return index
}

func (w *workload) now() int64 { return int64(time.Since(w.began)) }

// fresh returns a number that has not been used yet.
func (w *workload) fresh() int { return int(w.serial.Add(1)) }

func (w *workload) newPool() *pool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.addPool()
}

func (w *workload) addPool() *pool {
	p := &pool{number: len(w.pools)}
	w.pools = append(w.pools, p)
	return p
}

func (w *workload) currentPool() *pool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.current == nil || w.current.full() {
		w.current = w.addPool()
	}
	return w.current
}

// earlierPool picks a recent pool, whose accounts a rollback would touch first.
func (w *workload) earlierPool(random *rand.Rand) *pool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.pools[len(w.pools)-1-random.IntN(min(len(w.pools), 10))]
}

func (w *workload) count(o operation) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.counts[o.action][o.outcome]++
}

// successes counts those of the given actions together.
func (w *workload) successes(of ...action) (total int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for a, outcomes := range w.counts {
		if slices.Contains(of, a) {
			total += outcomes[succeeded]
		}
	}
	return total
}
