package experiments

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"roster/internal/learn/stack"
	"roster/locks"
	"roster/models"
	"roster/store"
)

const contestedLock = store.LockPrefix + "ann"

// contender is one process's side of a lock.
type contender interface {
	// try makes one attempt, and does not wait.
	try(ctx context.Context) (won bool, err error)
	release(ctx context.Context) error
	// write commits a sign-up, in the belief that the lock is held.
	write(ctx context.Context, person string) (accepted bool, err error)
}

// rosterLock is Roster's lock, and its fenced write.
type rosterLock struct {
	locker *locks.Locker
	store  *store.Store
	lock   *locks.Lock
}

func (l *rosterLock) try(ctx context.Context) (won bool, err error) {
	l.lock, err = l.locker.TryLock4Reg(ctx, "ann")
	if errors.Is(err, context.Canceled) { // by the stage, after the first refusal
		return false, nil
	}
	return err == nil, err
}

func (l *rosterLock) release(ctx context.Context) error { return l.locker.Unlock4Reg(ctx, l.lock) }

func (l *rosterLock) write(ctx context.Context, person string) (bool, error) {
	_, err := l.store.Create(ctx, l.lock, stack.NewAccount("ann", strings.ToLower(person)), "")
	if models.CodeOf(err) == models.CodeBusy {
		return false, nil
	}
	return err == nil, err
}

// stage plays a schedule in one goroutine. It moves Redis's clock and the
// clients' by hand, so a stall takes no time and every run is the same.
type stage struct {
	narrator
	ctx     context.Context
	stack   *stack.Stack
	clients []*client
	now     time.Time
	// The lock key's value, and the name of the client whose command set it.
	value, setBy string
	signUps      int
}

// client is a process on the stage.
type client struct {
	name  string
	stage *stage
	lock  contender
	skew  time.Duration
	// heldSince is zero unless the client believes that it holds the lock.
	heldSince time.Time
	// afterReading runs once, as soon as the client has read the lock's timestamp.
	afterReading func()
}

func newStage(ctx context.Context, on *stack.Stack, classic bool) *stage {
	s := &stage{ctx: ctx, stack: on, now: time.Now().Truncate(time.Millisecond)}
	s.Columns, s.look = []string{"A", "B", "C", "key"}, s.cells
	for _, name := range s.Columns[:3] {
		c := &client{name: name, stage: s, lock: &rosterLock{locker: on.NewLocker(), store: on.Store}}
		if classic {
			c.lock = classicLock{redis: on.Redis, now: func() time.Time { return s.now.Add(c.skew) }}
		}
		s.clients = append(s.clients, c)
	}
	s.check(on.Redis.Del(ctx, contestedLock).Err())
	s.pass(0)
	return s
}

func (s *stage) pass(duration time.Duration) {
	s.now = s.now.Add(duration)
	s.stack.Embedded.SetTime(s.now)
}

func (s *stage) stall(c *client, duration time.Duration) {
	s.pass(duration)
	s.say(Warn, "%s stalls for %.0f s", c.name, duration.Seconds())
}

func (s *stage) cells() (cells []string) {
	for _, c := range s.clients {
		cells = append(cells, "")
		if !c.heldSince.IsZero() {
			cells[len(cells)-1] = c.name
		}
	}
	return append(cells, s.setBy)
}

// observe tells of a client's command, and notes what it did to the key.
func (s *stage) observe(c *client, command redis.Cmder) {
	text := s.describe(command)
	value, err := orEmpty(s.stack.Redis.Get(s.ctx, contestedLock).Result())
	s.check(err)
	switch {
	case value == "":
		s.setBy = ""
	case value != s.value:
		s.setBy = c.name
	}
	s.value = value
	s.pass(time.Millisecond)
	s.say("", "%s: %s", c.name, text)
}

// describe needs the stage as it was before the command.
func (s *stage) describe(command redis.Cmder) string {
	switch reply := lockReplyOf(command); reply {
	case lockHeld:
		return "`acquire.lua` → held by " + s.setBy
	case lockAcquired, lockTookOver:
		return fmt.Sprintf("`acquire.lua` → %s", reply)
	case lockReleased, lockNotMine:
		return fmt.Sprintf("`release.lua` → %s", reply)
	}
	name := "`" + strings.ToUpper(command.Name()) + "`"
	switch command := command.(type) {
	case *redis.BoolCmd:
		if command.Val() {
			return name + " → 1, acquired"
		}
		return name + " → 0, the key exists"
	case *redis.StringCmd:
		if command.Val() == "" {
			return name + " → nothing"
		}
		return name + " → " + s.setBy + "'s timestamp"
	}
	return name
}

func (c *client) try() bool {
	s := c.stage
	ctx, giveUp := context.WithCancel(s.ctx)
	defer giveUp()
	won, err := c.lock.try(stack.Watch(ctx, func(command redis.Cmder) {
		reply := lockReplyOf(command)
		if reply == lockAcquired || reply == lockTookOver {
			c.heldSince = s.now
		}
		s.observe(c, command)
		if interrupt := c.afterReading; interrupt != nil && (reply != "" || command.Name() == "get") {
			c.afterReading = nil
			interrupt()
		}
		if reply == lockHeld {
			giveUp()
		}
	}))
	s.check(errors.Join(err, s.ctx.Err()))
	if won && c.heldSince.IsZero() { // the classic lock decides after its last command
		c.heldSince = s.now
		s.Steps[len(s.Steps)-1].Cells = s.cells()
	}
	return won
}

func (c *client) release() {
	if s := c.stage; s.err == nil {
		c.heldSince = time.Time{}
		s.check(c.lock.release(stack.Watch(s.ctx, func(command redis.Cmder) { s.observe(c, command) })))
	}
}

func (c *client) write() {
	s := c.stage
	if s.err != nil {
		return
	}
	accepted, err := c.lock.write(s.ctx, c.name)
	s.check(err)
	if !accepted {
		c.heldSince = time.Time{}
		s.say("", "%s writes the account → fenced off", c.name)
		return
	}
	s.signUps++
	s.say("", "%s writes the account → 201", c.name)
}

// judge looks at how the schedule ended. A client that has outstayed the
// timeout no longer counts as a holder.
func (s *stage) judge() Variant {
	var holders []string
	for _, c := range s.clients {
		if !c.heldSince.IsZero() && s.now.Sub(c.heldSince) <= stack.LockTimeout {
			holders = append(holders, c.name)
		}
	}
	stray := 0
	if s.setBy != "" && !slices.Contains(holders, s.setBy) {
		stray = 1
	}

	variant := Variant{Story: &s.Story, Figures: []Figure{count("holders", len(holders)), count("stray_values", stray), count("sign_ups", s.signUps)}}
	switch {
	case s.signUps > 1:
		variant.Summary = "Two people were told that the name is theirs."
	case len(holders) > 1:
		variant.Summary = strings.Join(holders, " and ") + " both hold the lock."
	case stray > 0 && holders == nil:
		variant.Summary = "The key is set, and nobody holds the lock. The name is blocked for a whole timeout."
	case stray > 0:
		variant.Summary = fmt.Sprintf("%s holds the lock, but the key has %s's value.", holders[0], s.setBy)
	case s.signUps == 1:
		variant.Holds, variant.Summary = true, "One account was written."
	case holders == nil:
		variant.Holds, variant.Summary = true, "The lock is free."
	default:
		variant.Holds, variant.Summary = true, holders[0]+" alone holds the lock, and the key says so."
	}
	last := &s.Steps[len(s.Steps)-1]
	if last.Tone = Bad; variant.Holds {
		last.Tone = Good
	}
	return variant
}
